import { number } from '../numbers.js'

const digits = (value) => `${value}`.split('.')[1]?.length ?? 0
const exact = (value) => number(value, digits(value))

export const bandName = (bandHz) => (bandHz < 1000 ? `${exact(bandHz)} Hz` : `${exact(bandHz / 1000)} kHz`)

/** The axis of a chart that has each band at its index. It names octaves, or every other one where space is short. */
export const bandAxis = (bandsHz, minPx) => ({
  splits: (plot, axis) => {
    const octavePx = (3 * plot.bbox[axis ? 'height' : 'width']) / devicePixelRatio / bandsHz().length
    const apart = 3 * Math.ceil(minPx / octavePx)
    return [...bandsHz().keys()].filter((index) => bandsHz().length < 4 || Math.round(10 * Math.log10(bandsHz()[index] / 1000)) % apart === 0)
  },
  values: (plot, indexes) => indexes.map((index) => bandsHz()[index]).map((hz) => (hz < 1000 ? exact(hz) : `${exact(hz / 1000)}k`)),
  grid: { show: false },
})
