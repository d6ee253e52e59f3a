// How a place sounds, in words for someone who knows nothing of decibels. From the `week` address.
import { hourName, weekdayName } from '../clock.js'
import { hoursOf } from '../map/periods.js'
import { number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'

const ENOUGH_S = 30 // in an hour of the day, on all days together, for it to count
const WELL_COVERED_S = 900 // in one hour of the week, before it may be singled out
const ALIKE_DB = 3 // about the least change that people notice outdoors
const [MOST_HOURS, MOST_DAYS] = [18, 5] // before one may be called the quietest of all

const pick = (value, bands) => bands.find(([below]) => value < below)[1]

export const loudness = (levelDb) =>
  pick(Math.round(levelDb), [
    [40, gettext("very quiet")],
    [50, gettext("quiet")],
    [58, gettext("fairly calm")],
    [65, gettext("fairly loud")],
    [72, gettext("loud")],
    [Infinity, gettext("very loud")],
  ])

const howOften = (share) =>
  pick(share, [
    [0.05, gettext("hardly ever")],
    [0.25, gettext("now and then")],
    [0.55, gettext("often")],
    [0.85, gettext("most of the time")],
    [Infinity, gettext("nearly all the time")],
  ])

const howPleasant = (score) =>
  pick(score, [
    [3, gettext("A passer-by would probably find it unpleasant.")],
    [4.5, gettext("A passer-by would probably find it rather unpleasant.")],
    [5.5, gettext("A passer-by would probably find it neither pleasant nor unpleasant.")],
    [7, gettext("A passer-by would probably find it rather pleasant.")],
    [Infinity, gettext("A passer-by would probably find it pleasant.")],
  ])

function cellsOf(week) {
  const cell = (day, hour) => ({ day, hour, weight: week.covered_s[day][hour], get: (key) => week[key]?.[day][hour] ?? null })
  return week.covered_s.flatMap((hours, day) => hours.map((_, hour) => cell(day, hour))).filter((each) => each.get('laeq_db') !== null)
}

/** Weighted by the time measured, and NaN of nothing. */
function mean(cells, key, convert = (value) => value) {
  const known = cells.filter(({ get }) => get(key) !== null)
  const sum = (term) => known.reduce((total, cell) => total + cell.weight * term(cell), 0)
  return sum(({ get }) => convert(get(key))) / sum(() => 1)
}

const levelOf = (cells) => 10 * Math.log10(mean(cells, 'laeq_db', (levelDb) => 10 ** (levelDb / 10)))
const least = (items, measure) => items.reduce((best, item) => (measure(item) < measure(best) ? item : best))

function howItSounds(cells) {
  const during = (period) => cells.filter(({ hour }) => hoursOf(period).includes(hour))
  const level = (template, part) => part.length > 0 && fill(template, { how: loudness(levelOf(part)), level: number(levelOf(part)) })
  const [day, evening, night] = ['day', 'evening', 'night'].map(during)
  const awake = day.length + evening.length ? [...day, ...evening] : night
  const [traffic, voices, birds] = ['traffic', 'voices', 'birds'].map((source) => mean(awake, `presence_${source}`))
  const pleasantness = mean(awake, 'pleasantness')
  return [
    level(gettext("By day it is %(how)s, at about %(level)s dB."), day),
    !day.length && level(gettext("In the evening it is %(how)s, at about %(level)s dB."), evening),
    level(gettext("At night it is %(how)s, at about %(level)s dB."), night),
    traffic >= 0 &&
      fill(gettext("You hear traffic %(traffic)s, voices %(voices)s and birds %(birds)s."), {
        ...{ traffic: howOften(traffic), voices: howOften(voices), birds: howOften(birds) },
      }),
    pleasantness >= 0 && howPleasant(pleasantness),
  ]
}

function whenQuietest(cells, levels) {
  const hours = [...levels.keys()].filter((hour) => Number.isFinite(levels[hour]))
  if (hours.length < MOST_HOURS) return [gettext("Too few hours of the day have been measured to say when it is quietest.")]
  const [quietest, loudest] = [1, -1].map((way) => least(hours, (hour) => way * levels[hour]))
  if (levels[loudest] - levels[quietest] < ALIKE_DB) return [gettext("It is about as loud at every hour.")]
  const daytime = cells.filter(({ hour, weight }) => hoursOf('day').includes(hour) && weight >= WELL_COVERED_S)
  const best = new Set(daytime.map(({ day }) => day)).size >= MOST_DAYS && least(daytime, ({ get }) => get('laeq_db'))
  return [
    fill(gettext("It is quietest around %(quietest)s, and loudest around %(loudest)s."), { quietest: hourName(quietest), loudest: hourName(loudest) }),
    best && levelOf(daytime) - best.get('laeq_db') >= ALIKE_DB &&
      fill(gettext("In the daytime, the calmest moment is %(weekday)s around %(hour)s."), { weekday: weekdayName(best.day), hour: hourName(best.hour) }),
  ]
}

/** `{ sound, quietest, basis }` as paragraphs, and the `levels` of the 24 hours; null with too little data. */
export function inPlainWords(week) {
  const isMeasured = (hour) => week.covered_s.reduce((total, hours) => total + hours[hour], 0) >= ENOUGH_S
  const cells = cellsOf(week).filter(({ hour }) => isMeasured(hour))
  if (!cells.length) return null
  const levels = Array.from({ length: 24 }, (_, hour) => levelOf(cells.filter((cell) => cell.hour === hour)))
  const count = Math.floor(cells.reduce((total, { weight }) => total + weight, 0) / 3600)
  const basis = count
    ? fill(ngettext("From %(count)s hour of measurements in the sensor's last four weeks.", "From %(count)s hours of measurements in the sensor's last four weeks.", count), { count: number(count) })
    : gettext("From less than an hour of measurements.")
  const paragraph = (sentences) => sentences.filter(Boolean).join(' ')
  return { sound: paragraph(howItSounds(cells)), quietest: paragraph(whenQuietest(cells, levels)), basis, levels }
}
