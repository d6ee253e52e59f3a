// Messages that await their first attempt, such as a test, show how it went without a reload.
const CELLS = '#result_list :is(.field-outcome, .field-attempts, .field-error)'
const rowsOf = (page) => [...page.querySelectorAll('#result_list tbody th a')].map((link) => link.pathname).join()

for (let round = 0; round < 60 && document.querySelector('#result_list .tag.waiting'); round++) {
  await new Promise((resolve) => setTimeout(resolve, 2000))
  const response = await fetch(location.href).catch(() => null)
  if (!response?.ok) continue
  const page = new DOMParser().parseFromString(await response.text(), 'text/html')
  if (rowsOf(page) !== rowsOf(document)) {
    document.querySelector('#result_list tbody').replaceWith(page.querySelector('#result_list tbody') ?? '')
  } else {
    // Cell by cell, so that ticked boxes stay ticked.
    const cells = page.querySelectorAll(CELLS)
    document.querySelectorAll(CELLS).forEach((cell, index) => cell.replaceWith(cells[index]))
  }
}
