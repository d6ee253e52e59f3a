import { hourAndMinute, seconds } from '../clock.js'
import { svg } from '../dom.js'
import { MAIN_SOURCES } from '../map/readings.js'
import { site } from '../map/site.js'
import { number } from '../numbers.js'
import { gettext } from '../words.js'

const [WIDTH, LEFT, TOP, HEIGHT, LANE] = [364, 48, 6, 84, 12]

/** Each minute's LAeq, inside the band from LA90 to LA10, over a lane for each source. Gaps stay empty. */
export function hourChart(steps, onPick) {
  const measured = steps.filter((step) => step.laeq_db !== null)
  const low = Math.floor(Math.min(...measured.map((step) => step.la90_db)) / 10) * 10
  const high = Math.floor(Math.max(...measured.flatMap((step) => [step.la10_db, step.laeq_db])) / 10) * 10 + 10
  const width = (WIDTH - LEFT) / steps.length
  const x = (index) => LEFT + index * width
  const y = (levelDb) => TOP + (HEIGHT * (high - levelDb)) / (high - low)
  const laneY = (lane) => TOP + HEIGHT + 8 + lane * LANE
  const label = (left, top, anchor, text) => svg('text', { x: left, y: top, 'text-anchor': anchor }, text)
  const parts = []

  for (let levelDb = high; levelDb >= low; levelDb -= high - low > 50 ? 20 : 10) {
    parts.push(svg('line', { x1: LEFT, x2: WIDTH, y1: y(levelDb), y2: y(levelDb) }))
    parts.push(label(LEFT - 4, y(levelDb) + 3, 'end', levelDb === high ? `${levelDb} dB` : `${levelDb}`))
  }
  MAIN_SOURCES.forEach((source, lane) => parts.push(label(LEFT - 4, laneY(lane) + 9, 'end', site.sources[source])))
  let line = ''
  steps.forEach((step, index) => {
    const column = { x: x(index), width }
    const time = hourAndMinute(seconds(step.start))
    if (/(00|15|30|45)$/.test(time) && index < steps.length - 2) parts.push(label(x(index), laneY(3) + 11, 'middle', time))
    if (step.laeq_db === null) return
    const joined = index > 0 && steps[index - 1].laeq_db !== null
    line += `${joined ? 'L' : 'M'}${x(index + 0.5)},${y(step.laeq_db)}h0`
    parts.push(svg('rect', { ...column, class: 'spread', y: y(step.la10_db), height: y(step.la90_db) - y(step.la10_db) }))
    MAIN_SOURCES.forEach((source, lane) => {
      const opacity = step.presence[source] ?? 0
      parts.push(svg('rect', { ...column, 'data-source': source, y: laneY(lane), height: LANE - 2, opacity }))
    })
    const title = svg('title', {}, `${time} · ${number(step.laeq_db, 1)} dB(A)`)
    parts.push(svg('rect', { ...column, class: 'minute', y: 0, height: laneY(3), onclick: () => onPick(step) }, title))
  })
  parts.push(svg('path', { class: 'level', d: line, 'pointer-events': 'none' }))
  const description = gettext("Levels and sources in each minute of the last hour")
  return svg('svg', { viewBox: `0 0 ${WIDTH} ${laneY(3) + 14}`, role: 'img', 'aria-label': description }, ...parts)
}
