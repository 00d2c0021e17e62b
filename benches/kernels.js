// Kernel time of glc's shader against TensorFlow.js's for the same code, on the same driver.
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {glc, loadTensorFlow, openPage, root} from '../js/test/support.js';
import {folderOf} from './measure.js';

const MAX_TEXTURE_SIZE = 16384;

const main = (rank, body) => `void main() { ivec${rank} c = getOutputCoords(); ${body} }`;
const add = 'void main() { setOutput(getAAtOutCoords() + getBAtOutCoords()); }';
const square = size => [size, size];
const picture = [1, 128, 128, 32];
const loop = (count, step, body) => `for (int k = 0; k < ${count}; k += ${step}) ${body}`;

/** By name: packed or not, the output's shape, the shapes of `a` and `b`, and the code. */
export const KERNELS = {
  'add': [false, square(2048), [square(2048), square(2048)], add],
  'bias, rank 4': [false, [4, 128, 128, 64], [[4, 128, 128, 64], [64]], add],
  'transpose, rank 4': [false, [4, 64, 128, 128], [[4, 128, 128, 64]], main(4, 'setOutput(getA(c.x, c.z, c.w, c.y));')],
  'matrix product': [false, square(384), [square(384), square(384)], main(2, `float s = 0.0; ${loop(384, 1, 's += getA(c.x, k) * getB(k, c.y);')} setOutput(s);`)],
  'depthwise 3x3': [false, picture, [picture, [3, 3, 32]], main(4, `float s = 0.0; for (int r = 0; r < 3; r++) ${loop(3, 1, 's += getA(0, min(c.y + r, 127), min(c.z + k, 127), c.w) * getB(r, k, c.w);')} setOutput(s);`)],
  'add, packed': [true, square(2048), [square(2048), square(2048)], add],
  'bias, rank 4, packed': [true, [4, 128, 128, 64], [[4, 128, 128, 64], [64]], add],
  'transpose, packed': [true, square(2048), [square(2048)], main(2, 'setOutput(getA(c.y, c.x).xzyw);')],
  'matrix product, packed': [true, [1, 512, 512], [[1, 512, 512], [1, 512, 512]], main(3, `vec4 s = vec4(0); ${loop(512, 2, '{ vec4 p = getA(0, c.y, k), q = getB(0, k, c.z); s += p.xxzz * q.xyxy + p.yyww * q.zwzw; }')} setOutput(s);`)],
  'row maximum, packed': [true, [1, 128, 128, 32], [[1, 130, 128, 32]], main(4, `vec4 m = vec4(0); ${loop(3, 1, 'm = max(m, getA(0, c.y + k, c.z, c.w));')} setOutput(m);`)],
};

export function programOf([packed, outputShape, shapes, userCode]) {
  const inputs = Object.fromEntries(shapes.map((shape, seed) => ['ab'[seed], {shape, random: {seed}}]));
  return {variableNames: Object.keys(inputs), outputShape, packedInputs: packed, packedOutput: packed, userCode, inputs};
}

/** In the page: the shader that TensorFlow.js writes for the program. */
function shaderFor({program, maxTextureSize}) {
  tf.env().set('WEBGL_MAX_TEXTURE_SIZE', maxTextureSize);
  const [backend, shaders] = [tf.backend(), []];
  // Nothing is drawn, since only the text is wanted.
  backend.gpgpu.executeProgram = () => {};
  // Its cache of shaders does not tell a packed program from an unpacked one.
  backend.binaryCache = {};
  const launch = (kernel, inputs) => tf.engine().makeTensorFromTensorInfo(backend.runWebGLProgram(kernel, inputs, 'float32', undefined, true));
  tf.tidy(() => {
    // An upload folds a tensor to rank 3 first, so only a kernel's result has the texture shape of its own rank.
    const filler = {...program, variableNames: [], userCode: 'void main() {}'};
    launch(program, Object.values(program.inputs).map(({shape}) => launch({...filler, outputShape: shape}, [])));
    const {gl} = backend.gpgpu;
    shaders.push(...gl.getAttachedShaders(gl.getParameter(gl.CURRENT_PROGRAM)).map(shader => gl.getShaderSource(shader)));
  });
  return shaders.find(text => text.includes(program.userCode));
}

/** Writes both shaders of each kernel into a folder, and gives the arguments of `race_shaders` by name. */
async function prepareRaces() {
  const {page, close} = await openPage('');
  await loadTensorFlow(page, 2);
  const races = {};
  for (const [name, kernel] of Object.entries(KERNELS)) {
    const program = programOf(kernel);
    const folder = folderOf({p: program});
    glc('build', folder, '-o', folder, `--max-texture-size=${MAX_TEXTURE_SIZE}`);
    const [ours, theirs] = ['p.webgl2.frag', 'tfjs.frag'].map(file => path.join(folder, file));
    fs.writeFileSync(theirs, await page.evaluate(shaderFor, {program, maxTextureSize: MAX_TEXTURE_SIZE}));
    const {textures} = JSON.parse(fs.readFileSync(path.join(folder, 'p.webgl2.manifest.json'), 'utf8'));
    const sizeOf = wanted => textures.filter(({name}) => name === wanted).map(({width, height}) => `${width}x${height}`)[0] ?? '1x1';
    races[name] = [program.packedOutput ? '4' : '1', ...['output', 'a', 'b'].map(sizeOf), ours, theirs];
  }
  await close();
  return races;
}

/** Its rows have the time of a draw that only writes a constant before the ratio. */
export async function kernels() {
  let product = 1;
  const renderers = new Set();
  for (const [name, args] of Object.entries(await prepareRaces())) {
    const printed = execFileSync(path.join(root, 'target/release/race_shaders'), args, {encoding: 'utf8'}).trim().split(',');
    const [ours, theirs, empty, ratio] = printed.splice(0, 4).map(Number);
    console.log(`| ${name} | ${[ours, theirs, empty].map(ms => `${ms.toFixed(1)} ms`).join(' | ')} | ${ratio.toFixed(2)} |`);
    renderers.add(printed.join());
    product *= ratio;
  }
  console.log(`geometric mean: ${(product ** (1 / Object.keys(KERNELS).length)).toFixed(2)}, on ${[...renderers]}`);
}
