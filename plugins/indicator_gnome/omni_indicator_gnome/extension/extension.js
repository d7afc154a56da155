// Only drawing happens here. All that hears, thinks or acts is omni's, across the session bus.

import St from 'gi://St';

import {Extension} from 'resource:///org/gnome/shell/extensions/extension.js';

import {Badge} from './badge.js';
import {Assistant, Presence} from './bus.js';
import {Captions} from './captions.js';
import {ComputerUse} from './computerUse.js';
import {Panel} from './panel.js';

export default class OmniExtension extends Extension {
    enable() {
        const assistant = new Assistant();
        const panel = new Panel(this.uuid, assistant);
        const copy = text => St.Clipboard.get_default().set_text(St.ClipboardType.CLIPBOARD, text);
        this._parts = [
            assistant,
            panel,
            new Badge(assistant),
            new Captions(assistant, panel),
            new ComputerUse(this.uuid, assistant),
            new Presence(copy), // last, since omni takes it as leave to open the microphone
        ];
    }

    disable() {
        this._parts.reverse().forEach(part => part.destroy());
        this._parts = null;
    }
}
