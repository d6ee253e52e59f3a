// The rule form shows only the fields that its kind of rule uses.
const USED_BY = {
  source: ['source'],
  limit_db: ['level', 'average', 'source'],
  margin_db: ['unusual'],
  troubles: ['trouble'],
}
const kind = document.getElementById('id_kind')

function showFields() {
  for (const [name, kinds] of Object.entries(USED_BY)) {
    const row = document.querySelector(`.form-row.field-${name}`)
    row.classList.toggle('hidden', !kinds.includes(kind.value) && !row.querySelector('.errorlist'))
  }
}

if (kind) {
  kind.addEventListener('change', showFields)
  showFields()
}
