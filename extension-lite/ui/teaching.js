// The recording of the person's own steps: while it runs, and how it ended.
import { button, order } from './shell.js';
import { h } from './view.js';
import { say, sayFailure } from './words.js';

/** @param {import('./types.js').Taught} taught */
function saved({ name, steps, params, needs }) {
  const command = ['abb run', name, ...needs.map((param) => `--params ${param}=…`)].join(' ');
  return [
    h('p.lead', {}, say('taught', name, steps)),
    h('pre', {}, command),
    params.length > 0 && h('p.soft', {}, say('taughtRows', params.join(', '))),
  ];
}

/** @param {import('./types.js').Taught | null} taught */
export function teaching(taught) {
  if (!taught) return null;
  const { name, site, stage, steps, gaps, failure } = taught;
  const discard = () => order('teach-discard');
  const ended = () => (failure ? h('p.lead', { role: 'alert' }, sayFailure('teach-save', failure)) : saved(taught));
  return h(
    'section.teaching',
    {},
    stage === 'ended' ? ended() : h('p.lead', { role: 'status' }, say('teachingOf', name, site, steps)),
    gaps.map((gap) => h('p.soft', {}, say(`gap.${gap.what}`, gap.site ?? ''))),
    h(
      'div.buttons',
      {},
      stage === 'ended'
        ? button('button', 'close', name, discard)
        : [button('button.main', 'teachSave', '', () => order('teach-save')), button('button', 'discard', '', discard)],
    ),
  );
}
