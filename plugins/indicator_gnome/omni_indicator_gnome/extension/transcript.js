// A scrolling list of what was said or thought. It lives in memory, and goes when the screen locks.

import St from 'gi://St';

import {column, paragraph, tail} from './widgets.js';

const MOST_ROWS = 60;
const MOST_CHARACTERS = 4000; // in a row; the Shell lays all of it out again for each token
const SPEAKERS = {user: 'You', reply: 'omni', thought: 'Thinking', error: 'Problem'};

export class Transcript {
    constructor(hint) {
        this._hint = paragraph('omni-hint', hint);
        this._list = column({styleClass: 'omni-rows'}, this._hint);
        this.actor = new St.ScrollView({
            styleClass: 'omni-scroll',
            hscrollbarPolicy: St.PolicyType.NEVER,
        });
        if (this.actor.add_actor)
            this.actor.add_actor(this._list); // GNOME 45
        else
            this.actor.child = this._list;

        this._rows = [];
        this._writing = null;
        this._following = true;
        const view = this._list.vadjustment;
        const end = () => view.upper - view.pageSize;
        view.connect('changed', () => this._following && view.set_value(end()));
        view.connect('notify::value', () => (this._following = view.value >= end() - 1));
    }

    add(kind, text) {
        const label = paragraph(`omni-row omni-${kind}`);
        label.set({canFocus: true, reactive: true});
        label.connect('key-focus-in', () => this._list.vadjustment.clamp_page(label.y, label.y + label.height));
        const row = {kind, label, text: ''};
        this._hint.hide();
        this._list.add_child(label);
        this._following = true;
        if (this._rows.push(row) > MOST_ROWS)
            this._remove(this._rows[0]);
        this._write(row, text);
        return row;
    }

    // The speaker had not finished, so these words go on from their last.
    continueUser(text) {
        const row = this._rows.findLast(each => each.kind === 'user');
        if (row)
            this._write(row, `${row.text} ${text}`);
        else
            this.add('user', text);
    }

    stream(kind, text) {
        this._writing ??= this.add(kind, '');
        this._write(this._writing, this._writing.text + text);
    }

    // With `text`, that is all that the row turned out to say.
    finish(text = null) {
        if (text)
            this._write(this._writing ?? this.add('reply', ''), text);
        else if (text === '' && this._writing)
            this._remove(this._writing);
        this._writing = null;
    }

    clear() {
        [...this._rows].forEach(row => this._remove(row));
        this._hint.show();
    }

    _write(row, text) {
        row.text = tail(text.trimStart(), MOST_CHARACTERS);
        row.label.set({text: row.text, accessibleName: `${SPEAKERS[row.kind]}: ${row.text}`});
    }

    _remove(row) {
        this._rows = this._rows.filter(each => each !== row);
        if (row === this._writing)
            this._writing = null;
        row.label.destroy();
    }
}
