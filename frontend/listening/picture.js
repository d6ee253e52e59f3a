import { seconds } from '../clock.js'
import { blend } from '../colours.js'
import { byId, capitalised, html } from '../dom.js'

const COLOURS = ['#120c24', '#43124f', '#932462', '#d5504a', '#f3924d', '#fdf6d3']
const RANGE_DB = 45

/** A scene's spectrogram, its gaps and the sources heard in it. */
export function drawScene(scene, { frames, events }) {
  const across = (fromS, toS) => ({ left: `${(100 * fromS) / scene.durationS}%`, width: `${(100 * (toS - fromS)) / scene.durationS}%` })
  const canvas = byId('spectrogram').querySelector('canvas')
  Object.assign(canvas, { width: frames.levels_db.length, height: frames.bands_hz.length })
  const context = canvas.getContext('2d')
  const loudestDb = Math.max(...frames.levels_db.flat().filter((levelDb) => levelDb !== null))
  frames.levels_db.forEach((row, second) =>
    row.forEach((levelDb, band) => {
      context.fillStyle = `rgb(${blend(COLOURS, levelDb === null ? 0 : 1 + (levelDb - loudestDb) / RANGE_DB)})`
      context.fillRect(second, row.length - 1 - band, 1, 1)
    }),
  )
  const gaps = scene.gaps.map((gap) => html('div', { style: across(...gap) }, 'No data'))
  byId('spectrogram').querySelector('.gaps').replaceChildren(...gaps)

  const lanes = [...new Set(events.map(({ source }) => source))].map((source) => {
    const spans = events
      .filter((event) => event.source === source)
      .map(({ start, end }) => across(seconds(start) - scene.startS, seconds(end) - scene.startS))
    return html('div', { 'data-source': source }, ...spans.map((style) => html('span', { style }, capitalised(source))))
  })
  byId('scene-labels').replaceChildren(...lanes)
  byId('scene').hidden = false
}

export function movePlayhead(part) {
  byId('spectrogram').querySelector('.playhead').style.left = `${100 * part}%`
}
