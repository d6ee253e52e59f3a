import { fromWallClock, now, wallClock } from '../clock.js'
import { byId, html, icon } from '../dom.js'
import { gettext } from '../words.js'
import { DAYS, describe, preset, presetOf, PRESETS, shifted } from './periods.js'
import { change, onChange, view } from './view.js'

/** The chooser of `view.time` or `view.minus`. Returns what shows the view in it. */
function chooser(name) {
  const root = byId(`choose-${name}`)
  const [menu, form] = ['details', 'form'].map((selector) => root.querySelector(selector))
  const [earlier, later] = root.querySelectorAll('[data-step]')
  const { start, end } = form.elements
  // Hours and days mean nothing for the last minute, so choosing them leaves live for the last week.
  const set = (parts) => change({ [name]: { ...(view.dayS ? null : view[name]) ?? preset('week'), ...parts }, dayS: null })
  const close = () => {
    menu.open = false
    menu.firstElementChild.focus()
  }

  const buttons = Object.entries(PRESETS).map(([key, [label]]) =>
    html('button', { type: 'button', value: key, onclick: () => (set(preset(key)), close()) }, label),
  )
  root.querySelector('.presets').append(...buttons)
  for (const button of [earlier, later]) button.addEventListener('click', () => set(shifted(view[name], Number(button.dataset.step))))
  form.addEventListener('change', ({ target }) => target.type === 'radio' && set({ [target.name]: target.value || null }))
  form.addEventListener('input', () => end.setCustomValidity(''))
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    const [startS, endS] = [start.value, end.value].map(fromWallClock)
    end.setCustomValidity(endS > startS ? '' : gettext("The end must be after the start."))
    if (!form.reportValidity()) return
    set({ startS, endS })
    close()
  })

  return () => {
    const time = view[name]
    const [{ startS, endS }, chosen] = [time ?? preset('week'), presetOf(time)]
    root.querySelector('summary span').textContent = time ? describe(time) : gettext("Choose a period")
    start.value = wallClock(startS).slice(0, 16)
    end.value = wallClock(endS).slice(0, 16)
    for (const radio of form.querySelectorAll('[type=radio]')) radio.checked = radio.value === (time?.[radio.name] ?? '')
    for (const button of buttons) button.ariaPressed = button.value === chosen
    earlier.hidden = later.hidden = !time
    later.disabled = endS > now()
  }
}

export function startTimeBar() {
  const choosers = [chooser('time'), chooser('minus')]
  const single = { compare: null, minus: null, dayS: null }
  byId('go-live').addEventListener('click', () => change({ ...single, time: null }))
  byId('compare').addEventListener('click', () => {
    // From live there is no period before, so it starts with the last week's working days against its weekend.
    const [minus, time] = view.time ? [shifted(view.time, -1), view.time] : Object.keys(DAYS).map((days) => ({ ...preset('week'), days }))
    change(view.compare ? single : { time, minus, compare: 'side', dayS: null })
  })
  byId('comparing').addEventListener('change', ({ target }) => change({ compare: target.value }))

  function show() {
    choosers.forEach((each) => each())
    byId('time').dataset.mode = view.compare ? 'compare' : view.dayS ? 'day' : 'single'
    byId('go-live').ariaPressed = !view.time
    byId('compare').lastElementChild.textContent = view.compare ? gettext("Stop comparing") : gettext("Compare")
    byId('compare').firstElementChild.replaceWith(icon(view.compare ? 'close' : 'compare'))
    for (const input of byId('comparing').querySelectorAll('input')) input.checked = input.value === view.compare
  }
  onChange((changes) => ['time', 'minus', 'compare', 'dayS'].some((name) => name in changes) && show())
  show()
}
