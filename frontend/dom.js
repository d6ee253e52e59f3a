// Elements are built, never parsed from strings, so that a name typed by a user stays text.
import { gettext } from './words.js'

export const byId = (id) => document.getElementById(id)

/** What `json_script` put in the page. */
export const pageData = (id = 'page') => JSON.parse(byId(id).textContent)

/** An attribute or child that is null or undefined is left out, and so is a child that is false. */
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue
    if (name === 'style') for (const pair of Object.entries(value)) node.style.setProperty(...pair)
    else if (name.startsWith('on')) node.addEventListener(name.slice(2), value)
    else node.setAttribute(name, value)
  }
  node.append(...children.filter((child) => (child ?? false) !== false))
  return node
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children)

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children)

/** One of templates/icons.html. */
export const icon = (name) => svg('svg', { class: 'icon', 'aria-hidden': true }, svg('use', { href: `#i-${name}` }))

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1)

export const loading = (text = gettext("Loading…")) => html('p', { class: 'loading', role: 'status' }, text)
export const empty = (text) => html('p', { class: 'empty' }, text)
export const failure = (error, retry) =>
  html('p', { class: 'error', role: 'alert' }, error.message, retry && html('button', { class: 'link', onclick: retry }, gettext("Try again")))

/** Where changing language or signing in leads, on a page whose view has changed since it was loaded. */
export function comeBackTo(next) {
  for (const input of document.querySelectorAll('[name=next]')) input.value = next
  for (const link of document.querySelectorAll('a[href*="?next="]')) link.search = new URLSearchParams({ next })
}

/** Copy text, and say so on the button. Browsers offer no clipboard over plain HTTP, so there it shows to be copied. */
export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text)
  } catch {
    return void prompt(gettext("Copy this:"), text)
  }
  if (button.dataset.copied) return
  const label = [...button.childNodes]
  button.dataset.copied = true
  button.replaceChildren(gettext("Copied"))
  setTimeout(() => {
    button.replaceChildren(...label)
    delete button.dataset.copied
  }, 1500)
}
