// Usage: node .ci/fuzz/seeds.mjs TARGET FOLDER    Writes the inputs that a target starts from, mostly out of the examples.
import fs from 'node:fs';
import path from 'node:path';

/** @param {RegExp} ending @param {string[]} folders */
const texts = (ending, ...folders) => folders.flatMap(folder => fs.readdirSync(folder, {recursive: true, encoding: 'utf8'})
  .filter(name => ending.test(name)).map(name => fs.readFileSync(path.join(folder, name), 'utf8')));
/** @param {string} text */
const code = text => [...text.matchAll(/^ *(?:"userCode": )?("[^:\n]*[;{}].*"),?$/gm)].map(([, line]) => line.slice(1, -1).replaceAll('\\n', '\n')).join('\n');
/** @param {object} message @param {...string} arrays Their bytes, as text. */
const parcel = (message, ...arrays) =>
  `\n\x1eglc${JSON.stringify({message, arrays: arrays.map(({length}) => ({type: 'Float32Array', length: length / 4}))})}\n${arrays.join('')}`;

const programs = texts(/\.json$/, 'programs', 'tests/programs', 'tests/cases');
const shaders = texts(/\.(frag|glsl)$/, 'programs', 'tests/cases');
const hosts = texts(/\.json$/, 'src/front/hosts');
const libraries = ['#pragma once\n#include <b>\nfloat a() { return b(); }\n', '#ifndef B\n#define B\nfloat b() { return 0.5; }\n#endif\n'];
const floats = '000?111?222?';
const copy = {variableNames: ['x'], outputShape: [3], userCode: 'void main() { setOutput(getXAtOutCoords()); }'};
const times = JSON.stringify({answer: {compile: 1, link: 1, upload: 0.5, download: 0.5, timed: 2}});
const description = JSON.stringify({answer: {
  browser: 'Page 1', renderer: 'llvmpipe', vendor: 'Mesa', version: 'WebGL 2.0', software: true, extensions: ['a'],
  maxTextureSize: 4096, maxSamplers: 16, maxUniformVectors: 224, maxVaryingVectors: 15, maxInt: 65535,
  compute: false, maxBuffers: 0, maxBufferBytes: 0, maxWorkgroups: 0, timerQueries: false,
  floatRendering: true, halfFloatRendering: true, floatDownload: true, fences: true, cutsLoops: false,
}});

/** @type {Record<string, string[]>} */
const seeds = {
  program: programs,
  lowering: programs.map(code),
  source_map: [String.raw`a\n\u00e9\ud83d\ude00\"é\r`],
  driver_log: ["ERROR: 0:3: 'b' : x\n0:3(9): error: `a'\n0(3) : error C1: \"b\"\n"],
  includes: shaders.map(shader => [`precision highp float;\n#include "a.glsl"\n#ifdef B\n#include "b";\n#endif\n${shader}`, ...libraries].join('\f')),
  hosts: hosts.flatMap(host => [`${host}\f${[JSON.parse(host).starter].flat().join('\n')}`, ...shaders.slice(0, 12).map(shader => `${host}\f${shader}`)])
    .concat(shaders.map(shader => `{"extends": "shadertoy", "uniforms": {"iTime": "iChannel0.width"}, "indices": [0, 1, 2]}\f${shader}`)),
  api: programs.slice(0, 40).map(text => parcel({text, hasReference: false})).concat(['#0', {shape: [3], dtype: 'int32', data: '#0'}].flatMap(x =>
    [parcel({}, floats), parcel({error: 'e', stack: 'at a.js:1:2'})].map(answer =>
      parcel({text: JSON.stringify({...copy, inputs: {x}}), hasReference: true}, floats) + answer))),
  browser: [
    `${times}\n${floats.slice(4)}\f${times}\n`, `${times}\n\f${times}\n${floats.slice(4)}\f${times}\n`,
    ...['rejected', 'lost', 'missing'].map(kind => `${JSON.stringify({failure: {kind, message: "ERROR: 0:20: 'b' : x", program: 0, part: 'fragment'}})}\n`),
  ].map(answers => `${description}\n\f${answers}`),
};

const [target, folder] = process.argv.slice(2);
seeds[target].forEach((seed, number) => fs.writeFileSync(path.join(folder, `seed-${number}`), seed));
