import {launch} from '../binary.js';
import {callSync} from '../blocking.js';
import {isError} from '../error.js';
import {DEVICE_OPTIONS} from '../options.js';
import {outcomeOf, requestFor, withScripts} from '../request.js';

/**
 * @param {string} command
 * @param {object} program
 * @param {object} options
 * @param {(diagnostic: import('../error.js').Diagnostic) => boolean} [locates] Which should name their file and line.
 */
export function invokeSync(command, program, options, locates = isError) {
  const [request, glc] = [requestFor([command], program, options, [...DEVICE_OPTIONS, 'sanitize']), launch()];
  const reply = callSync(glc, request);
  const again = reply.message.status <= 1 && withScripts(request, reply.message.diagnostics.filter(locates));
  const located = again && callSync(glc, again);
  return outcomeOf(request, located && located.message.status === reply.message.status ? located : reply, 0);
}
