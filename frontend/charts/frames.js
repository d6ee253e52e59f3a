import { blend } from '../colours.js'

export const COLOURS = ['#120c24', '#43124f', '#932462', '#d5504a', '#f3924d', '#fdf6d3']
const RANGE_DB = 50
const FLOOR_DB = -100 // the API writes no energy at all as -300 dB

export const isLevel = (levelDb) => levelDb !== null && levelDb > FLOOR_DB

/** Paint an answer of the `frames` address, a pixel for each level, with gaps left clear. Gives the scale's ends in dB. */
export function paintFrames(canvas, { levels_db: rows, bands_hz: bandsHz }) {
  const [width, height] = [rows.length, Math.max(bandsHz.length, 1)]
  const loudestDb = rows.reduce((most, row) => Math.max(most, ...row.filter(isLevel)), FLOOR_DB)
  const highDb = Math.ceil(loudestDb / 5) * 5 // in steps, so that a live picture keeps its colours
  const shades = Array.from({ length: 256 }, (_, shade) => [...blend(COLOURS, shade / 255), 255])
  const image = new ImageData(width, height)
  rows.forEach((row, column) =>
    row.forEach((levelDb, band) => {
      const shade = Math.round(255 * Math.max(1 + (levelDb - highDb) / RANGE_DB, 0))
      if (levelDb !== null) image.data.set(shades[shade], 4 * ((height - 1 - band) * width + column))
    }),
  )
  Object.assign(canvas, { width, height }).getContext('2d').putImageData(image, 0, 0)
  return [highDb - RANGE_DB, highDb]
}
