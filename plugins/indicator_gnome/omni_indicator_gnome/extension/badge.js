// A full-screen window hides the top bar, so this says in its place that the microphone is open.

import St from 'gi://St';

import * as Main from 'resource:///org/gnome/shell/ui/main.js';

import {Overlay} from './widgets.js';

export class Badge {
    constructor(assistant) {
        this._overlay = new Overlay(new St.Icon({
            iconName: 'audio-input-microphone-symbolic',
            styleClass: 'omni-card omni-badge',
            accessibleName: 'omni’s microphone is open',
        })).anchor(0.995, 0);
        const update = () => {
            const open = assistant.running && !['MUTED', 'CLOSED'].includes(assistant.get('State'));
            if (open && Main.layoutManager.primaryMonitor?.inFullscreen)
                this._overlay.show();
            else
                this._overlay.hide();
        };
        assistant.connect('changed', update);
        global.display.connectObject('in-fullscreen-changed', update, this._overlay.actor);
    }

    destroy() {
        this._overlay.destroy();
    }
}
