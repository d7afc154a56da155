// The exchange in progress, over the windows, while the panel is closed. It never takes the focus.

import {column, Overlay, paragraph, tail} from './widgets.js';

const LINGER_S = 6;
const MOST_CHARACTERS = 280;

export class Captions {
    constructor(assistant, panel) {
        this._asked = paragraph('omni-caption-asked');
        this._reply = paragraph('omni-caption-reply');
        this._overlay = new Overlay(column({styleClass: 'omni-card omni-captions'}, this._asked, this._reply));
        this._overlay.anchor(0.5, 0.95);

        // omni would take them for a change in the window that it is using.
        const unwanted = () => panel.menu.isOpen || !assistant.running || assistant.get('InControl');
        let asked = '', reply = '', over = true;
        const show = seconds => {
            for (const [label, text] of [[this._asked, asked], [this._reply, reply]])
                label.set({text: tail(text.trim(), MOST_CHARACTERS), visible: Boolean(text)});
            if (unwanted() || !(asked || reply))
                this._overlay.hide();
            else
                this._overlay.show(seconds);
        };
        assistant.connect('Transcript', (_assistant, text, continued) => {
            [asked, reply, over] = [continued ? `${asked} ${text}` : text, '', false];
            show();
        });
        assistant.connect('Token', (_assistant, text) => {
            if (over) // an announcement, which nobody asked for
                [asked, reply, over] = ['', '', false];
            reply = tail(reply + text, MOST_CHARACTERS);
            show();
        });
        assistant.connect('Reply', () => {
            over = true;
            this._overlay.hideAfter(LINGER_S);
        });
        assistant.connect('Error', (_assistant, text) => {
            if (!this._overlay.actor.visible)
                return;
            reply = text;
            show(LINGER_S);
        });
        const withdraw = () => void (unwanted() && this._overlay.hide());
        assistant.connect('changed', withdraw);
        panel.menu.connect('open-state-changed', withdraw);
    }

    destroy() {
        this._overlay.destroy();
    }
}
