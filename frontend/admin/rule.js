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
  // Select2 hides the labelled field, and leaves the one that it makes without a name.
  django.jQuery(() => {
    const label = document.querySelector('label[for=id_sensors]').textContent
    for (const field of document.querySelectorAll('.select2-search__field, .select2-selection')) field.setAttribute('aria-label', label)
  })
}
