// Optimised compute shaders against plain ones, on the driver that GLC_GPU names or else the default one.
import {spawnSync} from 'node:child_process';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {root, scratchFolder} from '../js/test/support.js';
import {KERNELS, programOf} from './kernels.js';
import {GLC, fileOf} from './measure.js';

const require = createRequire(path.join(root, 'js/package.json'));

/** TensorFlow.js's own packed product and convolution, from the installed package. It exports neither. */
function ofTensorFlow() {
  const outfile = path.join(scratchFolder(), 'programs.cjs');
  const contents = `export {backend_util} from '@tensorflow/tfjs-core';
    export {MatMulPackedProgram} from '@tensorflow/tfjs-backend-webgl/dist/mulmat_packed_gpu';
    export {Conv2DPackedProgram} from '@tensorflow/tfjs-backend-webgl/dist/conv_packed_gpu';
    import '@tensorflow/tfjs-backend-webgl/dist/flags_webgl';`;
  require('esbuild').buildSync({stdin: {contents, resolveDir: path.join(root, 'js')}, bundle: true, platform: 'node', outfile});
  const {backend_util, MatMulPackedProgram, Conv2DPackedProgram} = require(outfile);
  const [matrix, image, filter] = [[1, 512, 512], [1, 64, 64, 32], [3, 3, 32, 32]];
  const random = (shape, seed) => ({shape, random: {seed}});
  return {
    'TensorFlow.js, packed product': {...new MatMulPackedProgram(matrix, matrix, matrix), inputs: {matrixA: random(matrix, 1), matrixB: random(matrix, 2)}},
    'TensorFlow.js, packed convolution': {
      ...new Conv2DPackedProgram(backend_util.computeConv2DInfo(image, filter, 1, 1, 'same')),
      inputs: {x: random(image, 1), W: random(filter, 2)},
      uniforms: {pads: [1, 1], strides: [1, 1], dilations: [1, 1], inDims: [64, 64]},
    },
  };
}

/** Its rows have the plain time, the optimised one, their ratio, and the time that the optimised shader takes to compile. */
export function optimizer() {
  const awkward = path.join(root, 'benches/engines/more');
  const files = [
    ...Object.entries(KERNELS).map(([name, kernel]) => [name, fileOf(programOf(kernel))]),
    ...Object.entries(ofTensorFlow()).map(([name, program]) => [name, fileOf(program)]),
    ...fs.readdirSync(awkward).map(name => [path.basename(name, '.json'), path.join(awkward, name)]),
  ];
  for (const [name, file] of files) {
    const glc = (command, ...flags) => spawnSync(GLC, [command, file, '--engine=compute', '--format=json', ...flags], {encoding: 'utf8'});
    // The large ones take seconds on a CPU. The short ones need many runs to settle.
    const count = file.startsWith(awkward) ? 3 : 30;
    const runs = [['--no-optimize'], []].map(flags => glc('bench', `--runs=${count}`, '--warmup=0', '--timeout=300', ...flags));
    const failed = runs.find(({status}) => status !== 0);
    if (failed) {
      console.log(`| ${name} | ${JSON.parse(failed.stderr.trim().split('\n').at(-1)).message} |`);
      continue;
    }
    const [plain, optimized] = runs.map(({stdout}) => JSON.parse(stdout));
    const [before, after] = [plain, optimized].map(({kernelMs}) => kernelMs.min);
    const compiling = optimized.compileMs + optimized.linkMs + optimized.firstRunMs - after;
    const [{optimization, softwareOptimization}] = JSON.parse(glc('inspect').stdout).steps;
    const label = (softwareOptimization ?? optimization).startsWith('optimised') ? name : `${name} (plain on a CPU)`;
    console.log(`| ${label} | ${before.toFixed(1)} ms | ${after.toFixed(1)} ms | ${(before / after).toFixed(2)} | ${compiling.toFixed(0)} ms | ${optimized.renderer} |`);
  }
}
