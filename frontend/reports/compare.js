// The server writes the whole answer. This keeps the form consistent, and serves the buttons.
import { byId, copy, loading } from '../dom.js'
import { gettext } from '../words.js'
import { searchable } from './sensor-list.js'

function serve(form) {
  const list = form.querySelector('.sensor-list')
  searchable(list)
  const update = () => {
    list.hidden = list.disabled = form.elements.controls.value !== 'chosen'
    for (const box of list.querySelectorAll('[type=checkbox]')) box.disabled = box.value === form.elements.sensor.value
  }
  update()
  form.addEventListener('change', update)

  const waiting = loading(gettext("Comparing…"))
  form.addEventListener('submit', () => {
    // The same question again only scrolls to its answer.
    if (location.search !== `?${new URLSearchParams(new FormData(form))}`) form.append(waiting)
  })
  addEventListener('pageshow', () => waiting.remove())
}

if (byId('question')) serve(byId('question'))
byId('print')?.addEventListener('click', () => print())
byId('copy')?.addEventListener('click', ({ currentTarget: button }) => copy(new URL(`?${button.dataset.query}`, location).href, button))
