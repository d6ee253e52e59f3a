// GeoJSON as a `Sheet` draws it: flat lists of x and y in the pixels of zoom 0.

const DEPTHS = { LineString: 0, MultiLineString: 1, Polygon: 1, MultiPolygon: 2 }

export const project = (lon, lat) => L.CRS.EPSG3857.latLngToPoint({ lat, lng: lon }, 0)

export function shapeOf({ geometry: { type, coordinates }, properties }) {
  const box = [Infinity, Infinity, -Infinity, -Infinity]
  const lines = (type in DEPTHS ? [coordinates].flat(DEPTHS[type]) : []).map((positions) => {
    const line = []
    for (const [lon, lat] of positions) {
      const { x, y } = project(lon, lat)
      line.push(x, y)
      box[0] = Math.min(box[0], x)
      box[1] = Math.min(box[1], y)
      box[2] = Math.max(box[2], x)
      box[3] = Math.max(box[3], y)
    }
    return line
  })
  return { ...properties, lines, box, filled: type.endsWith('Polygon') }
}

export const meets = (one, other) => one[0] <= other[2] && one[2] >= other[0] && one[1] <= other[3] && one[3] >= other[1]

/** Begin a path of these shapes. */
export function trace(context, shapes, { scale, left, top }) {
  context.beginPath()
  for (const { lines } of shapes) {
    for (const line of lines) {
      context.moveTo(line[0] * scale - left, line[1] * scale - top)
      for (let i = 2; i < line.length; i += 2) context.lineTo(line[i] * scale - left, line[i + 1] * scale - top)
    }
  }
}

/** From a point to a shape's nearest line. */
export function distanceTo({ lines }, point) {
  let least = Infinity
  for (const line of lines) {
    for (let i = 2; i < line.length; i += 2) {
      const distance = L.LineUtil.pointToSegmentDistance(point, L.point(line[i - 2], line[i - 1]), L.point(line[i], line[i + 1]))
      least = Math.min(least, distance)
    }
  }
  return least
}

const WIDTHS_M = {
  ...{ motorway: 20, trunk: 18, primary: 16, secondary: 13, tertiary: 11, service: 5, track: 4, pedestrian: 7 },
  ...{ footway: 2.5, path: 2.5, steps: 2.5, cycleway: 2.5, bridleway: 2.5, rail: 2 },
}

/** How wide a street is drawn, by its OpenStreetMap class. */
export const widthM = (roadClass) => WIDTHS_M[roadClass] ?? 8
