// The search field of templates/reports/sensor_list.html.
const plain = (text) => text.normalize('NFD').replace(/\p{Mark}/gu, '').toLowerCase()

export function searchable(list) {
  const search = list.querySelector('[type=search]')
  const labels = [...list.querySelectorAll('label')]
  search.hidden = labels.length < 9
  search.addEventListener('keydown', (event) => event.key === 'Enter' && event.preventDefault())
  search.addEventListener('input', () => {
    for (const label of labels) label.hidden = !plain(`${label.textContent} ${label.control.value}`).includes(plain(search.value))
  })
}
