// The scene alone. The usual player would show its spectrogram and its sources, and so give the answers away.
import { byId, pageData } from '../dom.js'
import { Player } from '../listening/player.js'
import { gettext } from '../words.js'

const HEARD_S = 10 // before answers can be sent
const STATUS = { loading: gettext("Synthesizing…"), playing: gettext("Playing. You can answer as you listen.") }
let state = 'idle'
const isBusy = () => state === 'loading' || state === 'playing'

const player = new Player((next, reason) => {
  state = next
  byId('play').textContent = isBusy() ? gettext("Stop") : gettext("Listen")
  byId('status').textContent = reason ?? STATUS[state] ?? (byId('send').disabled ? gettext("Listen first, then send your answers.") : '')
})

setInterval(() => {
  if (state !== 'playing') return
  byId('played').value = player.speaker.position?.offsetS ?? 0
  if (byId('played').value >= HEARD_S) byId('send').disabled = false
}, 100)

byId('play').addEventListener('click', () => (isBusy() ? player.stop() : player.play(() => pageData())))
