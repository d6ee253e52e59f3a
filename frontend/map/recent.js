const MOST = 80 // a day of hours, each with its sensors and its estimate
const kept = new Map()

/** What `make` promised for this key, unless that failed or is older than `lifeS`. */
export function recent(key, lifeS, make) {
  if (kept.get(key)?.until > Date.now()) return kept.get(key).promise
  const promise = make()
  promise.catch(() => kept.delete(key))
  kept.delete(key)
  kept.set(key, { promise, until: Date.now() + lifeS * 1000 })
  if (kept.size > MOST) kept.delete(kept.keys().next().value)
  return promise
}
