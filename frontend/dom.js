// Elements are built, never parsed from strings, so that a name typed by a user stays text.

export const byId = (id) => document.getElementById(id)

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') for (const pair of Object.entries(value)) node.style.setProperty(...pair)
    else if (name.startsWith('on')) node.addEventListener(name.slice(2), value)
    else node.setAttribute(name, value)
  }
  node.append(...children)
  return node
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children)

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children)

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1)
