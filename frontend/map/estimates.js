// The values between sensors. The streets' geometry is fetched once; after that, only columns of values.
import { ApiError, queryOf, request, sitePath } from '../api.js'
import { gettext } from '../words.js'
import { parameters } from './periods.js'
import { recent } from './recent.js'
import { shapeOf } from './shapes.js'
import { site } from './site.js'

const PATIENCE_S = 60
let streets = null // { layout, shapes }

export const estimateQuery = (indicator, time, minus) => ({ indicator, ...parameters(time), ...parameters(minus, 'minus_') })

async function computed(resource, query) {
  for (let waitedS = 0; waitedS < PATIENCE_S; waitedS++) {
    const response = await request(sitePath(site.slug, resource), query)
    if (response.status !== 202) return response.json()
    await new Promise((resolve) => setTimeout(resolve, 1000))
  }
  throw new ApiError(gettext("The server is too busy to make this estimate."))
}

async function load(query) {
  const light = streets && (await computed('estimate', query))
  if (light?.form === 'streets' && light.layout === streets.layout) return { ...light, shapes: streets.shapes }
  const { features, ...estimate } = light?.features ? light : await computed('estimate.geojson', query)
  const shapes = features.map(shapeOf)
  if (estimate.form === 'streets') streets = { layout: estimate.layout, shapes }
  const columns = ['value', 'low', 'high', 'support'].map((name) => [name, shapes.map((shape) => shape[name])])
  return { ...estimate, ...Object.fromEntries(columns), shapes }
}

/** `{ form, sensors, error, credits, shapes }`, with `value`, `low`, `high` and `support` for each shape. */
export function estimateOf(indicator, time, minus) {
  const query = estimateQuery(indicator, time, minus)
  return recent(`estimate?${queryOf(query)}`, time ? 55 : 10, () => load(query))
}
