// Both directions on the session bus. Nothing here waits for an answer.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';

import {EventEmitter} from 'resource:///org/gnome/shell/misc/signals.js';

const HUD = `<node><interface name="local.omni.Hud">
  <method name="Copy"><arg type="s" direction="in"/></method>
</interface></node>`;

// Emits each of omni's signals under its own name, and 'changed' when its properties do.
export class Assistant extends EventEmitter {
    constructor() {
        super();
        this._cancellable = new Gio.Cancellable();
        this._proxy = new Gio.DBusProxy({
            gConnection: Gio.DBus.session,
            gName: 'local.omni.Assistant',
            gObjectPath: '/local/omni/Assistant',
            gInterfaceName: 'io.qvac.Jarvis.Session',
            gFlags: Gio.DBusProxyFlags.DO_NOT_AUTO_START,
        });
        const changed = () => this.emit('changed');
        this._proxy.connectObject(
            'g-signal', (_proxy, _sender, name, values) => this.emit(name, ...values.deepUnpack()),
            'g-properties-changed', changed,
            'notify::g-name-owner', changed,
            this);
        this._proxy.init_async(GLib.PRIORITY_DEFAULT, this._cancellable, changed);
    }

    get running() {
        return Boolean(this._proxy.gNameOwner && this.get('State'));
    }

    get(property) {
        return this._proxy.get_cached_property(property)?.unpack();
    }

    // Calls `refused` if it fails.
    call(method, text = null, refused = () => {}) {
        const values = text === null ? null : new GLib.Variant('(s)', [text]);
        this._proxy.call(method, values, Gio.DBusCallFlags.NONE, -1, null, (proxy, result) => {
            try {
                proxy.call_finish(result);
            } catch (error) {
                if (this._cancellable.is_cancelled())
                    return;
                Gio.DBusError.strip_remote_error(error);
                this.emit('Error', error.message);
                refused();
            }
        });
    }

    destroy() {
        this.disconnectAll();
        this._cancellable.cancel();
        this._proxy.disconnectObject(this);
    }
}

// While this name is owned, omni knows that the top bar shows its state.
export class Presence {
    constructor(copy) {
        this._object = Gio.DBusExportedObject.wrapJSObject(HUD, {Copy: copy});
        this._object.export(Gio.DBus.session, '/local/omni/Hud');
        this._name = Gio.DBus.session.own_name('local.omni.Hud', Gio.BusNameOwnerFlags.NONE, null, null);
    }

    destroy() {
        Gio.DBus.session.unown_name(this._name);
        this._object.unexport();
    }
}
