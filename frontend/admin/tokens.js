// New tokens become a file in the browser, since the server does not keep them.
const link = document.getElementById('download')
const text = JSON.parse(document.getElementById('tokens').textContent)
const ask = (event) => event.preventDefault()

link.href = URL.createObjectURL(new Blob([text], { type: 'text/csv' }))
addEventListener('beforeunload', ask)
link.addEventListener('click', () => removeEventListener('beforeunload', ask))
