"""What a page hands to the browser's audio graph."""

from tests.product import eventually

SPY = """
window.played = []
const { connect } = AudioNode.prototype, { start } = AudioBufferSourceNode.prototype
const { linearRampToValueAtTime: ramp } = AudioParam.prototype
AudioNode.prototype.connect = function (next) { this.next = next; return connect.call(this, next) }
AudioParam.prototype.linearRampToValueAtTime = function (value, at) {
  this.first ??= value
  return ramp.call(this, value, at)
}
AudioBufferSourceNode.prototype.start = function (when, offset) {
  const samples = this.buffer.getChannelData(0)
  const rms = Math.sqrt(samples.reduce((sum, x) => sum + x * x, 0) / samples.length) * this.next.gain.first
  played.push({ when, offset, length: this.buffer.duration, db: 20 * Math.log10(rms) })
  return start.call(this, when, offset)
}
"""


def overhear(page):
    """Gives a function that waits for so many sounds to start, and lists them."""
    page.add_init_script(SPY)

    def heard(count):
        return eventually(lambda: len(played := page.evaluate("played")) >= count and played)

    return heard
