// The button in the top bar, and the conversation that opens from it.

import Atk from 'gi://Atk';
import Clutter from 'gi://Clutter';
import Meta from 'gi://Meta';
import Shell from 'gi://Shell';
import St from 'gi://St';

import * as Main from 'resource:///org/gnome/shell/ui/main.js';
import * as PanelMenu from 'resource:///org/gnome/shell/ui/panelMenu.js';

import {Transcript} from './transcript.js';
import {column, followContrast, row} from './widgets.js';

const SHORTCUT = '<Super>j';
const CENTRED = {yAlign: Clutter.ActorAlign.CENTER};

function button(label, properties = {}) {
    return new St.Button({label, styleClass: 'button omni-button', canFocus: true, ...properties});
}

export class Panel {
    constructor(role, assistant) {
        this._assistant = assistant;
        this._tasks = new Set();
        this._button = new PanelMenu.Button(0.5, 'omni conversation');
        this._sign = new St.Label(CENTRED);
        const icon = new St.Icon({iconName: 'chat-message-new-symbolic', styleClass: 'system-status-icon'});
        this._button.add_child(row({}, icon, this._sign));
        this.menu = this._button.menu;

        this._said = new Transcript('Speak, or type below.');
        this._thought = new Transcript('With Reasoning on, the model’s thinking appears here.');
        this._chips = row({styleClass: 'omni-chips'});
        const content = column({styleClass: 'omni-panel'},
            this._chips, this._tabs(), this._said.actor, this._thought.actor, this._entry(), this._actions());
        followContrast(content);
        this.menu.box.add_child(content);
        Main.panel.addToStatusArea(role, this._button);
        // Connected after the Shell's own handler, which gives the focus to the menu as a whole.
        this.menu.connect('open-state-changed', (_menu, open) => {
            if (open)
                this._typed.grab_key_focus();
            else
                this._hold(false);
        });
        this._grabShortcut();
        this._follow();
        this._update();
    }

    _tabs() {
        const pages = new Map([['Conversation', this._said], ['Thinking', this._thought]].map(
            ([name, page]) => [button(name, {xExpand: true, accessibleRole: Atk.Role.PAGE_TAB}), page]));
        const select = chosen => pages.forEach((page, tab) => {
            tab.checked = page.actor.visible = tab === chosen;
        });
        pages.forEach((_page, tab) => tab.connect('clicked', () => select(tab)));
        select([...pages.keys()][0]);
        return row({styleClass: 'omni-tabs', accessibleRole: Atk.Role.PAGE_TAB_LIST}, ...pages.keys());
    }

    _entry() {
        const entry = new St.Entry({hintText: 'Ask omni', accessibleName: 'Ask omni', canFocus: true});
        entry.clutterText.accessibleName = 'Ask omni';
        entry.clutterText.connect('activate', () => {
            const question = entry.text;
            if (!question.trim())
                return;
            entry.text = '';
            this._assistant.call('Ask', question, () => (entry.text ||= question));
        });
        this._typed = entry;
        return entry;
    }

    _actions() {
        this._talk = button('Hold to talk', {xExpand: true, styleClass: 'button omni-button omni-talk'});
        this._talk.connect('notify::pressed', () => this._hold(this._talk.pressed));
        this._mute = button('Mute');
        this._mute.connect('clicked', () =>
            this._assistant.call(this._assistant.get('State') === 'MUTED' ? 'Arm' : 'Sleep'));
        const stop = button('Stop');
        stop.connect('clicked', () => this._assistant.call('Cancel'));
        return row({styleClass: 'omni-actions'}, this._talk, this._mute, stop);
    }

    _hold(held) {
        if (held !== Boolean(this._held))
            this._assistant.call(held ? 'Press' : 'Release');
        this._held = held;
    }

    _grabShortcut() {
        this._shortcut = global.display.grab_accelerator(SHORTCUT, Meta.KeyBindingFlags.IGNORE_AUTOREPEAT);
        if (this._shortcut === Meta.KeyBindingAction.NONE)
            return; // the user has it for something else
        const {NORMAL, OVERVIEW, POPUP} = Shell.ActionMode;
        Main.wm.allowKeybinding(Meta.external_binding_name_for_action(this._shortcut), NORMAL | OVERVIEW | POPUP);
        global.display.connectObject('accelerator-activated', (_display, action) => {
            if (action === this._shortcut && this._button.visible)
                this.menu.toggle();
        }, this._button);
    }

    _follow() {
        const on = (name, act) => this._assistant.connect(name, (_assistant, ...values) => void act(...values));
        on('changed', () => this._update());
        on('Transcript', (text, continued) => continued ? this._said.continueUser(text) : this._said.add('user', text));
        on('Token', text => this._said.stream('reply', text));
        on('Thought', text => this._thought.stream('thought', text));
        on('Reply', (text, outcome) => {
            this._said.finish(outcome === 'reopened' ? '' : text);
            this._thought.finish();
        });
        on('Error', text => this._said.add('error', text));
        on('Task', (id, status) => {
            this._tasks[['pending', 'running'].includes(status) ? 'add' : 'delete'](id);
            this._update();
        });
    }

    _update() {
        const assistant = this._assistant;
        this._button.visible = assistant.running;
        if (!assistant.running) {
            this.menu.close();
            this._tasks.clear();
            [this._said, this._thought].forEach(page => page.clear());
            return;
        }
        const state = assistant.get('State').toLowerCase().replace('closed', 'no microphone');
        this._sign.set({text: `omni: ${state}`, visible: !assistant.get('InTray')});
        this._mute.label = state === 'muted' ? 'Unmute' : 'Mute';

        const tasks = this._tasks.size;
        const chips = [
            [state[0].toUpperCase() + state.slice(1), 'omni-accent'],
            [assistant.get('InControl') && 'In control', 'omni-warning'],
            [assistant.get('Cameras') && 'Cameras', 'omni-warning'],
            [assistant.get('Tools') && 'Tools'],
            [assistant.get('Reasoning') && 'Reasoning'],
            [tasks && `${tasks} ${tasks === 1 ? 'task' : 'tasks'}`],
            [assistant.get('Model').split('/').pop()],
        ];
        this._chips.destroy_all_children();
        for (const [text, style = ''] of chips.filter(([shown]) => shown))
            this._chips.add_child(new St.Label({text, styleClass: `omni-chip ${style}`}));
    }

    destroy() {
        this._hold(false);
        if (this._shortcut !== Meta.KeyBindingAction.NONE)
            global.display.ungrab_accelerator(this._shortcut);
        this._button.destroy();
    }
}
