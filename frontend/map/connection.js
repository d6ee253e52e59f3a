import { synchronise } from '../clock.js'

const SILENCE_MS = 25_000 // the server sends a pulse every 10 s
const MAX_PAUSE_MS = 5000

/** Keep a socket open. `onOpen` runs at each connection, since messages were missed before it. */
export function connect(path, { onOpen, onChange, onLost }, pauseMs = 250) {
  const socket = new WebSocket(`${location.origin.replace('http', 'ws')}${path}`)
  let watchdog
  const retry = () => {
    clearTimeout(watchdog)
    socket.onclose = socket.onmessage = socket.onopen = null
    socket.close()
    onLost()
    const again = () => connect(path, { onOpen, onChange, onLost }, Math.min(pauseMs * 2, MAX_PAUSE_MS))
    setTimeout(again, pauseMs * (0.5 + Math.random()))
  }
  const watch = () => {
    clearTimeout(watchdog)
    watchdog = setTimeout(retry, SILENCE_MS)
  }
  watch()
  socket.onopen = () => onOpen().then(() => (pauseMs = 250), () => socket.close())
  socket.onclose = retry
  socket.onmessage = ({ data }) => {
    watch()
    const message = JSON.parse(data)
    if (message.type === 'pulse') synchronise(message.time_s)
    else onChange(message)
  }
}
