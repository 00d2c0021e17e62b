// The glc binary runs this with Node.js. It evaluates the module named by the first argument and
// writes a report to the file named by the second, so the module may print whatever it likes.
import {writeFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {pathToFileURL} from 'node:url';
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
    files: Object.keys(createRequire(modulePath).cache),
  };
}

/** @param {any} error */
const describe = error => ({error: String(error), stack: String(error?.stack ?? '')});

writeFileSync(reportPath, JSON.stringify(await evaluate().catch(describe)));
// Timers and sockets that the module left open must not keep glc waiting.
process.exit(0);
