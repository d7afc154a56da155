// A window with the things that computer use must treat with care. It prints what happens to it.
imports.gi.versions.Gtk = "4.0";
const { Gio, GLib, Gtk } = imports.gi;

GLib.set_prgname("form");
const app = new Gtk.Application({ application_id: "org.example.Form" });
app.connect("activate", () => {
    const window = new Gtk.ApplicationWindow({ application: app, title: "Form" });
    const column = new Gtk.Box({ orientation: Gtk.Orientation.VERTICAL, spacing: 4 });
    const status = new Gtk.Label({ label: "Nothing yet" });
    const note = (text) => {
        status.set_label(text);
        print(`form: ${text}`);
    };
    const named = (widget, name) => {
        widget.update_property([Gtk.AccessibleProperty.LABEL], [name]);
        column.append(widget);
        return widget;
    };
    const button = (label, clicked) => named(new Gtk.Button({ label }), label).connect("clicked", clicked);

    named(new Gtk.Entry(), "Name").connect("activate", (entry) => note(`Hello ${entry.text}`));
    named(new Gtk.PasswordEntry(), "Secret").connect("changed", () => note("The secret changed"));
    named(new Gtk.Entry({ visibility: false, text: "hunter2" }), "Key");
    button("Allow", () => note("Allowed"));
    button("Idle", () => {});
    const renamed = new Gtk.Button({ label: "Keep" });
    column.append(renamed);
    button("Greet", () => note("Greeted by the button"));
    button("Delete everything", () => note("Deleted"));

    // Pixels that accessibility knows nothing of.
    const canvas = new Gtk.DrawingArea({ content_width: 400, content_height: 120 });
    let word = "Launch";
    canvas.set_draw_func((_, pen) => {
        pen.setSourceRGB(1, 1, word === "Launch" ? 0 : 1);
        pen.paint();
        pen.setSourceRGB(0, 0, 0);
        pen.setFontSize(28);
        pen.moveTo(260, 70);
        pen.showText(word);
        pen.$dispose();
    });
    const drag = new Gtk.GestureDrag();
    drag.connect("drag-end", (_, across) => {
        const [, x] = drag.get_start_point();
        note(across > 20 ? `Dragged ${Math.round(across)}` : `Clicked on the ${x > 250 ? "word" : "blank"}`);
    });
    const wheel = new Gtk.EventControllerScroll({ flags: Gtk.EventControllerScrollFlags.VERTICAL });
    wheel.connect("scroll", (_, __, down) => note(down > 0 ? "Scrolled down" : "Scrolled up"));
    canvas.add_controller(drag);
    canvas.add_controller(wheel);
    column.append(canvas);
    column.append(status);

    const actions = {
        greet: () => note("Greeted over D-Bus"),
        repaint: () => {
            word = word === "Launch" ? "Abort" : "Launch";
            canvas.queue_draw();
        },
        rename: () => renamed.set_label("Lose"),
    };
    for (const [name, run] of Object.entries(actions)) {
        const action = new Gio.SimpleAction({ name });
        action.connect("activate", run);
        app.add_action(action);
    }
    window.set_child(column);
    window.present();
});
app.run([]);
