// The list of imports, and undoing one.
import { getJson } from '../api.js'
import { moment, setZone } from '../clock.js'
import { byId, empty, failure, html, loading } from '../dom.js'
import { runJob } from '../jobs/job.js'
import { number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { pageOf, wholeSpan } from './card.js'

const REFRESH_MS = 3000
let shown, timer

function confirmUndo({ id, name, stored, sensor }) {
  const dialog = byId('confirm')
  const text = ngettext(
    "This deletes the %(count)s frame that %(name)s added to %(sensor)s, and every figure from it. Other data stays.",
    "This deletes the %(count)s frames that %(name)s added to %(sensor)s, and every figure from them. Other data stays.",
    stored,
  )
  byId('confirm-text').textContent = fill(text, { count: number(stored), name, sensor })
  dialog.returnValue = ''
  dialog.onclose = async () => {
    if (dialog.returnValue !== 'undo') return
    const job = await runJob(`imports/${id}/undo`, new FormData(dialog.querySelector('form')), byId('undoing'))
    if (job) byId('undoing').replaceChildren(html('p', { role: 'status' }, fill(gettext("%(name)s was undone."), { name })))
    showImports(shown.page)
  }
  dialog.showModal()
}

function state({ state, analysing, undone_by }) {
  const tag = (tone, text, note) => [html('span', { class: `tag ${tone}` }, text), note && html('div', { class: 'quiet' }, note)]
  if (state === 'undone') return tag('', gettext("Undone"), undone_by)
  if (state === 'partial') return tag('warning', gettext("Incomplete"), gettext("Unless it is under way, import it again or undo it."))
  return analysing ? tag('', gettext("Being analysed")) : tag('good', gettext("Stored"))
}

function row(record) {
  setZone(record.zone)
  const label = fill(gettext("Undo %(name)s"), { name: record.name })
  return html(
    'tr',
    {},
    html('th', { scope: 'row' }, record.name),
    html('td', {}, html('a', { href: pageOf(record.page, record) }, record.sensor)),
    html('td', {}, wholeSpan(record)),
    html('td', { class: 'number' }, number(record.stored)),
    html('td', {}, moment(record.made_s), html('div', { class: 'quiet' }, record.made_by ?? gettext("By command"))),
    html('td', {}, ...state(record)),
    html('td', {}, record.may_undo && html('button', { class: 'button', 'aria-label': label, onclick: () => confirmUndo(record) }, gettext("Undo"))),
  )
}

function table({ imports, page, pages }) {
  const names = [gettext("File"), gettext("Sensor"), gettext("Period"), gettext("Frames"), gettext("Imported"), gettext("State"), gettext("Action")]
  const turn = (to, text) => to >= 1 && to <= pages && html('button', { class: 'button', onclick: () => showImports(to) }, text)
  const head = html('tr', {}, ...names.map((name, index) => html('th', { scope: 'col', class: index === 3 ? 'number' : null }, name)))
  return [
    html('div', { class: 'scrolls', tabindex: 0, role: 'group', 'aria-label': gettext("Imports") }, html('table', {}, html('thead', {}, head), html('tbody', {}, ...imports.map(row)))),
    html('p', { class: 'buttons' }, turn(page - 1, gettext("Newer")), turn(page + 1, gettext("Older"))),
  ]
}

export async function showImports(page = 1) {
  const element = byId('imports')
  if (!shown) element.replaceChildren(loading())
  try {
    const list = await getJson('imports', { page })
    // Drawing it again unchanged would take the keyboard's focus away.
    if (JSON.stringify(list) !== JSON.stringify(shown)) {
      element.replaceChildren(...(list.imports.length ? table(list) : [empty(gettext("No file has been imported yet."))]))
    }
    shown = list
    clearTimeout(timer)
    if (list.imports.some(({ analysing, state }) => analysing && state !== 'undone')) timer = setTimeout(showImports, REFRESH_MS, list.page)
  } catch (error) {
    shown = { page }
    element.replaceChildren(failure(error, () => showImports(page)))
  }
}
