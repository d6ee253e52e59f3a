// What the page says of its site: see `apps.maps.views`.
import { pageData } from '../dom.js'

export const site = pageData()
export const indicators = new Map(site.indicators.map((indicator) => [indicator.key, indicator]))
