//! A class from which the JDK's native methods can be rebound in silence.
//!
//! JDK 17 and later print a warning on stdout when `RegisterNatives` changes a class of the boot
//! loader, unless the Java method below the calling native method belongs to that loader too.
//! Classes outside any named module are exempt, which is why this one is not in `java.base`.
//! Define it in the boot loader, bind `bind` to the code that rebinds, and call `run`:
//!
//! ```java
//! final class EvtraceBinder {
//!     static void run() { bind(); }
//!     static native void bind();
//! }
//! ```

use crate::assembler::Assembler;
use crate::bytecode::op;
use crate::constants::Member;

/// The class's internal name.
pub const CLASS: &str = "evtrace/EvtraceBinder";

/// The class file.
pub fn generate() -> Vec<u8> {
    let bind = Member::new(CLASS, "bind", "()V");
    let mut class = Assembler::new(CLASS);
    class.native_method(bind);
    class.method(Member::new(CLASS, "run", "()V"), |code| {
        code.call(op::INVOKESTATIC, bind).op(op::RETURN);
    });
    class.finish()
}
