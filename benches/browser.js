// Chromium as a device, against TensorFlow.js in the same browser. Both times include starting it.
import path from 'node:path';
import {GLC, corpusFiles, race, report} from './measure.js';

export function browserCorpus() {
  const folder = path.dirname(corpusFiles()[0]);
  report('test, the corpus, Chromium : TensorFlow.js', ...race(3, [GLC, 'test', folder, '--browser=chromium'], [process.env.REPLAY, folder]));
}
