import { byId } from '../dom.js'
import { showImports } from './imports.js'
import { startUploads } from './review.js'

showImports()
if (byId('choose')) startUploads(showImports)
