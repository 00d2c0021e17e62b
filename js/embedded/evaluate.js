// The glc binary runs this with Node.js. It evaluates the module that its argument names, sends its programs as a
// parcel, and then answers questions for their references.
import {receive, send} from '../src/parcel.js';
import {answer, failure, hasReference} from '../src/reference.js';
import {programText} from '../src/serialize.js';
import {load, loadedFiles} from './load.js';

const [modulePath] = process.argv.splice(2);
/** @type {any[]} */
let programs = [];

/** @returns {Promise<import('../src/parcel.js').Parcel>} */
async function evaluate() {
  const namespace = await load(modulePath);
  if (!('default' in namespace)) {
    const help = 'import your program into a file such as `blur.glc.js`, and write `export default new Blur([4, 4])` there';
    throw Object.assign(new TypeError('it has no default export'), {help});
  }
  // CommonJS that was compiled from an ES module keeps its default export one level down.
  const exported = await (namespace.default?.__esModule ? namespace.default.default : namespace.default);
  programs = [exported].flat();
  /** @type {import('../src/parcel.js').Numbers[]} */
  const arrays = [];
  const described = programs.map(program => ({text: programText(program, arrays), hasReference: hasReference(program)}));
  return {message: {isArray: Array.isArray(exported), programs: described}, arrays};
}

const {message, arrays} = await evaluate().catch(failure);
send(process.stdout, {message: {...message, files: loadedFiles()}, arrays});
receive(process.stdin, async question => send(process.stdout, await answer(programs[question.message.program], question)));
// Timers and sockets that the module left open must not outlive glc.
process.stdin.on('end', () => process.exit(0));
