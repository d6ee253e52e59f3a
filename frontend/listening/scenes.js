import { ApiError, getJson, request, sensorPath } from '../api.js'
import { seconds, stamp } from '../clock.js'
import { gettext } from '../words.js'

const RATE_HZ = 32_000
const PATIENCE_MS = 25_000

export const pause = (ms, signal) =>
  new Promise((resolve, reject) => {
    signal.throwIfAborted()
    setTimeout(() => (signal.aborted ? reject(signal.reason) : resolve()), ms)
  })

/** The API's refusals are in English, and these are the ones that any listener may meet. */
function explain(error) {
  const reasons = {
    404: gettext("The sensor has no data for this moment."),
    422: gettext("This sensor measures too few bands to be heard: it takes third octaves."),
  }
  throw error.status in reasons ? new ApiError(reasons[error.status], error.status) : error
}

/** The sound of a moment. With no `startS`, the latest. `mix` holds lists named `mute` and `solo`. */
export async function fetchScene({ sensor, name, startS, durationS, wholeScaleDb }, mix, signal) {
  const query = { start: startS && stamp(startS), duration_s: durationS, mute: `${mix.mute}`, solo: `${mix.solo}` }
  const giveUpAt = Date.now() + PATIENCE_MS
  let response
  while ((response = await request(sensorPath(sensor, 'scene'), query, signal).catch(explain)).status === 202) {
    if (Date.now() > giveUpAt) throw new ApiError(gettext("The server is too busy to make this sound. Try again."))
    await pause(500, signal)
  }
  // Decoding at the file's own rate keeps pieces aligned to the sample.
  const buffer = await new OfflineAudioContext(1, 1, RATE_HZ).decodeAudioData(await response.arrayBuffer())
  signal.throwIfAborted()
  const header = (key) => response.headers.get(key)
  return {
    ...{ sensor, name, durationS, buffer },
    startS: seconds(header('X-Scene-Start')),
    fullScaleDb: Number(header('X-Full-Scale-Db')),
    wholeScaleDb: wholeScaleDb ?? Number(header('X-Full-Scale-Db')), // with every source, which muting must not change
    sources: header('X-Scene-Sources').split(',').filter(Boolean),
    gaps: (header('X-Scene-Gaps') || null)?.split(',').map((gap) => gap.split('-').map(Number)) ?? [],
  }
}

/** What was measured in a scene: its 1 s frames, its events and its LAeq. */
export async function fetchFacts({ sensor, startS, durationS }) {
  const period = { start: stamp(startS), end: stamp(startS + durationS) }
  const [frames, { events }, summary] = await Promise.all(
    ['frames', 'events', 'summary'].map((resource) => getJson(sensorPath(sensor, resource), period)),
  )
  return { frames, events, laeqDb: summary.laeq_db }
}
