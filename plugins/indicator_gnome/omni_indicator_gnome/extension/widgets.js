// Small pieces that the others share. Text is only ever set as text, never as markup.

import Clutter from 'gi://Clutter';
import GLib from 'gi://GLib';
import Meta from 'gi://Meta';
import Pango from 'gi://Pango';
import St from 'gi://St';

import * as Main from 'resource:///org/gnome/shell/ui/main.js';

const FADE_MS = 200;

export function row(properties, ...children) {
    const box = new St.BoxLayout(properties);
    children.forEach(child => box.add_child(child));
    return box;
}

export function column(properties, ...children) {
    const box = row(properties, ...children);
    box.layoutManager.orientation = Clutter.Orientation.VERTICAL; // St renamed its own in 48
    return box;
}

export function paragraph(styleClass, text = '') {
    const label = new St.Label({styleClass, text});
    label.clutterText.set({
        lineWrap: true,
        lineWrapMode: Pango.WrapMode.WORD_CHAR,
        ellipsize: Pango.EllipsizeMode.NONE,
    });
    return label;
}

export function tail(text, most) {
    const characters = [...text];
    return characters.length > most ? `…${characters.slice(-most).join('')}` : text;
}

export function followContrast(actor) {
    const settings = St.Settings.get();
    const apply = () =>
        actor[settings.highContrast ? 'add_style_class_name' : 'remove_style_class_name']('omni-contrast');
    settings.connectObject('notify::high-contrast', apply, actor);
    apply();
}

// A full-screen window otherwise goes straight to the display, with nothing drawn over it.
function composite(needed) {
    const verb = needed ? 'disable_unredirect' : 'enable_unredirect';
    if (global.compositor?.[verb])
        global.compositor[verb]();
    else
        Meta[`${verb}_for_display`](global.display); // before GNOME 48
}

// Something drawn over the windows, which clicks pass through. It fades unless motion is reduced.
export class Overlay {
    constructor(actor) {
        this.actor = actor;
        actor.hide();
        actor.connect('notify::visible', () => composite(actor.visible));
        followContrast(actor);
        Main.uiGroup.insert_child_above(actor, global.window_group); // so never over a confirmation
    }

    // Keeps it on the main monitor, at these shares of the way across and down.
    anchor(across, down) {
        this.actor.connect('notify::size', () => this._place(across, down));
        this.actor.connect('show', () => this._place(across, down));
        return this;
    }

    _place(across, down) {
        const area = Main.layoutManager.getWorkAreaForMonitor(Main.layoutManager.primaryIndex);
        this.actor.set({
            translationX: Math.round(area.x + (area.width - this.actor.width) * across),
            translationY: Math.round(area.y + (area.height - this.actor.height) * down),
        });
    }

    // With no `seconds` it stays.
    show(seconds = 0) {
        this._stopTimer();
        this.actor.remove_transition('opacity');
        this.actor.set({opacity: 255, visible: true});
        if (seconds)
            this.hideAfter(seconds);
    }

    hideAfter(seconds) {
        this._stopTimer();
        this._timer = GLib.timeout_add(GLib.PRIORITY_DEFAULT, 1000 * seconds, () => {
            this._timer = 0;
            this.actor.ease({opacity: 0, duration: FADE_MS, onComplete: () => this.hide()});
            return GLib.SOURCE_REMOVE;
        });
    }

    hide() {
        this._stopTimer();
        this.actor.hide();
    }

    _stopTimer() {
        if (this._timer)
            GLib.source_remove(this._timer);
        this._timer = 0;
    }

    destroy() {
        this.hide();
        this.actor.destroy();
    }
}
