// While omni uses the computer: a ticker of its steps, a frame round its target, and its cursor.
//
// omni judges an action by whether the window's pixels changed, and leaves out only the place that
// it clicks. So the ticker is in the top bar, and nothing else outlasts a click or strays from it.

import Clutter from 'gi://Clutter';
import St from 'gi://St';

import * as Main from 'resource:///org/gnome/shell/ui/main.js';
import * as PanelMenu from 'resource:///org/gnome/shell/ui/panelMenu.js';

import {followContrast, Overlay} from './widgets.js';

const LONGEST_S = 5;
const LINGER_S = 0.3;
const GLIDE_MS = 200;
const RESULTS = {aiming: '…', changed: ': done', unchanged: ': nothing changed', refused: ': refused'};

export class ComputerUse {
    constructor(role, assistant) {
        this._line = new St.Label({styleClass: 'omni-ticker omni-accent', yAlign: Clutter.ActorAlign.CENTER});
        this._ticker = new PanelMenu.Button(0, 'omni’s steps', true);
        this._ticker.add_child(this._line);
        this._ticker.hide();
        followContrast(this._ticker);
        Main.panel.addToStatusArea(`${role}-ticker`, this._ticker, -1, 'left');
        this._target = new Overlay(new St.Widget({styleClass: 'omni-target', accessibleName: 'omni’s target'}));
        this._cursor = new Overlay(new St.Widget({styleClass: 'omni-cursor', accessibleName: 'omni’s cursor'}));

        assistant.connect('ComputerStep', (_assistant, ...step) => this._step(...step));
        assistant.connect('changed', () => {
            const inControl = assistant.running && assistant.get('InControl');
            if (inControl !== this._ticker.visible)
                this._say('omni has control');
            this._ticker.visible = inControl;
        });
    }

    _say(text) {
        this._line.text = this._ticker.accessibleName = text;
    }

    _step(action, target, result, message, box, inWindow, stepsLeft) {
        const what = `${action} ${target}`.trim() + RESULTS[result];
        this._say(message ? `omni: ${what}. ${message}` : `omni, ${stepsLeft} steps left: ${what}`);
        if (result !== 'aiming')
            [this._target, this._cursor].forEach(mark => mark.hideAfter(LINGER_S));
        else if (action === 'click')
            this._mark(box, inWindow);
    }

    _mark([left, top, width, height], inWindow) {
        const corner = inWindow ? global.display.focusWindow?.get_frame_rect() : {x: 0, y: 0};
        if (!(corner && width > 0 && height > 0))
            return;
        const [x, y] = [corner.x + left, corner.y + top];
        this._target.actor.set({x, y, width, height});
        this._target.show(LONGEST_S);

        const cursor = this._cursor.actor;
        this._cursor.show(LONGEST_S);
        cursor.ease({
            x: x + (width - cursor.width) / 2,
            y: y + (height - cursor.height) / 2,
            duration: GLIDE_MS,
            mode: Clutter.AnimationMode.EASE_OUT_QUAD,
        });
    }

    destroy() {
        [this._ticker, this._target, this._cursor].forEach(part => part.destroy());
    }
}
