//! Dynamic sends, by selector name.

use std::ffi::CString;

use hotsend::{Class, Dynamic, Message, Patch, Retained};

use crate::support::expect_error_message;

hotsend::plain_struct! {
    struct Span { start: u32, scale: f32 }
}

#[test]
fn send_dynamic_converts_and_validates_arguments() {
    static DESCRIBE: Message<(Span, bool, Option<CString>), CString> =
        Message::new("span:flag:text:");
    static NOTHING: Message = Message::new("nothing");
    let class = Class::define::<()>("Scripted")
        .method(&DESCRIBE, |_, (span, flag, text)| {
            CString::new(format!("{} {} {flag} {text:?}", span.start, span.scale)).unwrap()
        })
        .method(&NOTHING, |_, ()| ())
        .register()
        .unwrap();
    let object = Retained::erase(class.create(()).unwrap());
    let span = |start: i32| Dynamic::Struct(vec![start.into(), 2.into()]);
    let describe = |arguments: &[Dynamic]| object.send_dynamic("span:flag:text:", arguments);

    assert_eq!(
        describe(&[span(1), true.into(), Dynamic::Nil]).unwrap(),
        c"1 2 true None".into()
    );
    assert_eq!(object.send_dynamic("nothing", &[]).unwrap(), Dynamic::Void);
    assert_eq!(
        expect_error_message(describe(&[])),
        "-[Scripted span:flag:text:]: expected 3 arguments, found 0"
    );
    assert!(
        expect_error_message(describe(&[span(-1), true.into(), Dynamic::Nil]))
            .contains("argument 1 must be api::dynamic::Span")
    );
    assert!(
        expect_error_message(describe(&[span(1), 2.into(), Dynamic::Nil]))
            .ends_with("argument 2 must be bool, not Int(2)")
    );
    assert_eq!(
        expect_error_message(object.send_dynamic("missing", &[])),
        "-[Scripted missing]: unrecognized selector"
    );
    assert!(
        expect_error_message(object.send_dynamic("release", &[]))
            .contains("is not written in Rust")
    );

    let _patch = Patch::new()
        .wrap(class, &DESCRIBE, |_, next, (span, flag, _)| {
            next.call((span, !flag, Some(c"x")))
        })
        .commit()
        .unwrap();
    assert_eq!(
        describe(&[span(1), 1.into(), Dynamic::Nil]).unwrap(),
        c"1 2 false Some(\"x\")".into()
    );
}

#[test]
fn send_dynamic_uses_forwarding_target() {
    static ANSWER: Message<(), u8> = Message::new("answer");
    let target = Class::define::<()>("Oracle")
        .method(&ANSWER, |_, ()| 42)
        .register()
        .unwrap();
    let proxy = Class::define::<()>("OracleProxy")
        .forwarder(move |_, _| Ok(Some(Retained::erase(target.create(())?))))
        .register()
        .unwrap();
    assert_eq!(
        proxy
            .create(())
            .unwrap()
            .object()
            .send_dynamic("answer", &[])
            .unwrap(),
        42.into()
    );
}
