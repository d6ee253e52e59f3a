import { fill, gettext } from './words.js'

export class ApiError extends Error {
  constructor(message, status) {
    super(message)
    this.status = status
  }
}

// An embedded map shows what the public sees, even to a visitor who is signed in.
export const credentials = document.querySelector('meta[name=anonymous]') ? 'omit' : 'same-origin'

/** A query string without the parameters that have no value. */
export const queryOf = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? '') !== ''))

async function answer(address, options) {
  const response = await fetch(address, { credentials, ...options }).catch((error) => {
    throw options.signal?.aborted ? error : new ApiError(gettext("The server cannot be reached."))
  })
  if (response.ok) return response
  const { status } = response
  const body = await response.json().catch(() => ({}))
  throw new ApiError(body.detail ?? fill(gettext("The server answered %(status)s."), { status }), status)
}

export const request = (path, query = {}, signal) => answer(`${path}?${queryOf(query)}`, { signal })

export const getJson = async (...parameters) => (await request(...parameters)).json()

/** Change something, as the signed-in user. */
export function send(method, path, body) {
  const token = document.querySelector('[name=csrfmiddlewaretoken]').value
  const headers = { 'Content-Type': 'application/json', 'X-CSRFToken': token }
  return answer(path, { method, headers, body: JSON.stringify(body) })
}

export const sensorPath = (sensor, resource) => `/api/v1/sensors/${sensor}/${resource}`
export const sitePath = (site, resource) => `/api/v1/sites/${site}/${resource}`
