import { paintFrames } from '../charts/frames.js'
import { seconds } from '../clock.js'
import { byId, html } from '../dom.js'
import { gettext } from '../words.js'

/** A scene's spectrogram, its gaps and the sources heard in it. */
export function drawScene(scene, { frames, events }, labels) {
  const across = (fromS, toS) => ({ left: `${(100 * fromS) / scene.durationS}%`, width: `${(100 * (toS - fromS)) / scene.durationS}%` })
  paintFrames(byId('spectrogram').querySelector('canvas'), frames)
  const gaps = scene.gaps.map((gap) => html('div', { style: across(...gap) }, gettext("No data")))
  byId('spectrogram').querySelector('.gaps').replaceChildren(...gaps)

  const lanes = [...new Set(events.map(({ source }) => source))].map((source) => {
    const spans = events
      .filter((event) => event.source === source)
      .map(({ start, end }) => across(seconds(start) - scene.startS, seconds(end) - scene.startS))
    return html('div', { 'data-source': source }, ...spans.map((style) => html('span', { style }, labels[source])))
  })
  byId('scene-labels').replaceChildren(...lanes)
  byId('scene').hidden = false
}

export function movePlayhead(part) {
  byId('spectrogram').querySelector('.playhead').style.left = `${100 * part}%`
}
