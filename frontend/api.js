export class ApiError extends Error {
  constructor(message, status) {
    super(message)
    this.status = status
  }
}

export async function request(path, query = {}, signal) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined && value !== ''))
  const response = await fetch(`${path}?${given}`, { signal }).catch((error) => {
    throw signal?.aborted ? error : new ApiError('The server cannot be reached.')
  })
  if (response.ok) return response
  const body = await response.json().catch(() => ({}))
  throw new ApiError(body.detail ?? `The server answered ${response.status}.`, response.status)
}

export const getJson = async (...parameters) => (await request(...parameters)).json()

export const sensorPath = (sensor, resource) => `/api/v1/sensors/${sensor}/${resource}`
