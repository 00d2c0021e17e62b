// Kernel time of glc's shader against TensorFlow.js's for the same code, both on Mesa through Chromium.
import fs from 'node:fs';
import path from 'node:path';
import {glc, loadTensorFlow, openPage} from '../js/test/support.js';
import {folderOf, median, report} from './measure.js';

const main = (rank, body) => `void main() { ivec${rank} c = getOutputCoords(); ${body} }`;
const add = 'void main() { setOutput(getAAtOutCoords() + getBAtOutCoords()); }';
const square = size => [size, size];
const picture = [1, 128, 128, 32];
const loop = (count, step, body) => `for (int k = 0; k < ${count}; k += ${step}) ${body}`;

/** By name: packed or not, the output's shape, the shapes of `a` and `b`, and the code. */
const KERNELS = {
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

/** In the page: lets TensorFlow.js launch the kernel, then draws again with each shader in turn. */
function timeBoth({program, vertexShader, fragmentShader}) {
  const {gl} = tf.backend().gpgpu;
  // An upload folds a tensor to rank 3 first, so only a kernel's result has the texture shape of its own rank.
  const tensors = Object.values(program.inputs).map(({shape}) => tf.tidy(() => {
    const copy = {...program, variableNames: ['a'], outputShape: shape, userCode: 'void main() { setOutput(getAAtOutCoords()); }'};
    return tf.engine().makeTensorFromTensorInfo(tf.backend().runWebGLProgram(copy, [tf.randomUniform(shape)], 'float32', undefined, true));
  }));
  const output = tf.backend().runWebGLProgram(program, tensors, 'float32', undefined, true);
  const theirs = gl.getParameter(gl.CURRENT_PROGRAM);
  const ours = gl.createProgram();
  for (const [kind, text] of [[gl.VERTEX_SHADER, vertexShader], [gl.FRAGMENT_SHADER, fragmentShader]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    gl.attachShader(ours, shader);
  }
  gl.bindAttribLocation(ours, gl.getAttribLocation(theirs, 'clipSpacePos'), 'glc_position');
  gl.linkProgram(ours);
  gl.useProgram(ours);
  program.variableNames.forEach((name, unit) => gl.uniform1i(gl.getUniformLocation(ours, name), unit));
  const texels = new Float32Array(4 * 16 * 16);
  const draw = shader => {
    gl.useProgram(shader);
    const started = performance.now();
    gl.drawElements(gl.TRIANGLES, 6, gl.UNSIGNED_SHORT, 0);
    gl.readPixels(5, 7, 16, 16, gl.RGBA, gl.FLOAT, texels);
    return {ms: performance.now() - started, sample: texels.join()};
  };
  const rounds = Array.from({length: 16}, () => [draw(ours), draw(theirs)]).slice(1);
  if (gl.getError() || rounds[0][0].sample !== rounds[0][1].sample) throw new Error('the two shaders disagree');
  tf.backend().disposeIntermediateTensorInfo(output);
  tf.dispose(tensors);
  return [0, 1].map(side => rounds.map(round => round[side].ms));
}

export async function kernels() {
  process.env.EGL_PLATFORM = 'surfaceless';
  const {page, close} = await openPage('', ['--use-gl=angle', '--use-angle=gles-egl', '--enable-gpu', '--ignore-gpu-blocklist']);
  await loadTensorFlow(page, 2);
  console.log(await page.evaluate(() => {
    const {gl} = tf.backend().gpgpu;
    return gl.getParameter(gl.getExtension('WEBGL_debug_renderer_info').UNMASKED_RENDERER_WEBGL);
  }));
  const maxSize = await page.evaluate(() => tf.env().getNumber('WEBGL_MAX_TEXTURE_SIZE'));
  let product = 1;
  for (const [name, [packed, outputShape, shapes, userCode]] of Object.entries(KERNELS)) {
    const inputs = Object.fromEntries(shapes.map((shape, at) => ['ab'[at], {shape}]));
    const program = {variableNames: Object.keys(inputs), outputShape, packedInputs: packed, packedOutput: packed, userCode, inputs};
    const folder = folderOf({p: program});
    glc('build', folder, '-o', folder, `--max-texture-size=${maxSize}`);
    const [vertexShader, fragmentShader] = ['vert', 'frag'].map(kind => fs.readFileSync(path.join(folder, `p.webgl2.${kind}`), 'utf8'));
    const [ours, theirs] = (await page.evaluate(timeBoth, {program, vertexShader, fragmentShader})).map(median);
    report(name, ours, theirs);
    product *= theirs / ours;
  }
  console.log(`geometric mean: ${(product ** (1 / Object.keys(KERNELS).length)).toFixed(2)}`);
  await close();
}
