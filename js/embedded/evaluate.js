// The glc binary runs this with Node.js. It evaluates the module named by the first argument and
// writes a report to the file named by the second, so the module may print whatever it likes.
import {writeFileSync} from 'node:fs';
import {Session} from 'node:inspector';
import {fileURLToPath, pathToFileURL} from 'node:url';
import {programText} from '../src/serialize.js';

const [modulePath, reportPath] = process.argv.splice(1);

async function evaluate() {
  const namespace = await import(pathToFileURL(modulePath).href);
  if (!('default' in namespace)) throw new TypeError('it has no default export');
  // CommonJS that was compiled from an ES module keeps its default export one level down.
  const exported = await (namespace.default?.__esModule ? namespace.default.default : namespace.default);
  return {
    isArray: Array.isArray(exported),
    programs: [exported].flat().map(programText),
  };
}

/** The scripts that have been loaded, for `--watch`. Only the inspector knows of ES modules too. */
function loadedFiles() {
  /** @type {string[]} */
  const urls = [];
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({params}) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  return urls.filter(url => url.startsWith('file:') && !/node_modules|\[eval/.test(url)).map(url => fileURLToPath(url));
}

/** @param {any} error */
const describe = error => ({error: String(error), stack: String(error?.stack ?? '')});

writeFileSync(reportPath, JSON.stringify({...await evaluate().catch(describe), files: loadedFiles()}));
// Timers and sockets that the module left open must not keep glc waiting.
process.exit(0);
