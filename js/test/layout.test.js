import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {test} from 'node:test';
import {glc, scratchFolder} from './support.js';

const require = createRequire(import.meta.url);
const {env} = require('@tensorflow/tfjs-core');
const {webgl_util} = require('@tensorflow/tfjs-backend-webgl');

test('texture shapes are those of TensorFlow.js, for 10,000 random shapes', () => {
  let state = 1;
  const below = limit => (state = (state * 48271) % 2147483647) % limit;
  const randomShape = () => {
    const shape = Array.from({length: below(7)}, () => [1, 1 + below(4), 1 + below(40), 1 + below(3000), 1 + below(40000)][below(5)]);
    return shape.reduce((a, b) => a * b, 1) <= 2 ** 30 ? shape : randomShape();
  };
  const [program, profile] = ['p.json', 'profile.json'].map(name => path.join(scratchFolder(), name));
  let compared = 0;
  for (const maxTextureSize of [7, 64, 2048, 4096, 16384]) {
    for (const [packedInputs, squareNarrowTextures] of [[false, false], [false, true], [true, false], [true, true]]) {
      const inputs = Object.fromEntries(Array.from({length: 500}, (_, at) => [`t${at}`, {shape: randomShape()}]));
      fs.writeFileSync(program, JSON.stringify({variableNames: Object.keys(inputs), outputShape: [], userCode: '', packedInputs, inputs}));
      fs.writeFileSync(profile, JSON.stringify({maxTextureSize, squareNarrowTextures}));
      env().set('WEBGL_MAX_TEXTURE_SIZE', maxTextureSize);
      env().set('WEBGL_AUTO_SQUARIFY_NARROW_TEXTURE_SHAPE', squareNarrowTextures);
      const {tensors} = JSON.parse(glc('inspect', program, '--profile', profile, '--format=json'));
      for (const {shape, width, height} of tensors.filter(({input}) => input)) {
        const wanted = webgl_util.getTextureShapeFromLogicalShape(shape, packedInputs).map(size => (packedInputs ? Math.ceil(size / 2) : size));
        assert.deepEqual([height, width], wanted, `[${shape}], packed ${packedInputs}, at most ${maxTextureSize}`);
        compared++;
      }
    }
  }
  assert.equal(compared, 10_000);
});
