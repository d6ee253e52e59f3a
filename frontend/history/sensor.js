// The sensor that the page is about, as apps/dashboard/views.py describes it.

import { getJson, sensorPath } from '../api.js'
import { pageData } from '../dom.js'

export const page = pageData()
export const { indicators, sources } = page
export const MAIN_SOURCES = ['traffic', 'voices', 'birds']

export const get = (resource, query, signal) => getJson(sensorPath(page.sensor, resource), query, signal)

/** The main sources have a colour for each theme. */
export const sourceColour = (source) => (MAIN_SOURCES.includes(source) ? `var(--${source})` : sources[source].colour)
