//! Writes a small class of static members.

use crate::bytecode::op;
use crate::class::MAGIC;
use crate::constants::{Member, NewConstants, put, tag};

/// Java 5, the last version whose methods need no stack maps.
const VERSION: u16 = 49;
/// Enough for every method that we write; the verifier says so if one outgrows them.
const MAX_STACK: u16 = 6;
const MAX_LOCALS: u16 = 4;

const PUBLIC: u16 = 0x0001;
const STATIC: u16 = 0x0008;
const FINAL: u16 = 0x0010;
const SUPER: u16 = 0x0020;
const VOLATILE: u16 = 0x0040;
const NATIVE: u16 = 0x0100;

/// A class under construction. It is package-private unless one of its methods is public.
pub(crate) struct Assembler {
    name: &'static str,
    access: u16,
    constants: NewConstants,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl Assembler {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            access: FINAL | SUPER,
            constants: NewConstants::after(1),
            fields: Vec::new(),
            methods: Vec::new(),
        }
    }

    pub fn volatile_field(&mut self, field: Member) {
        let field = self.member(STATIC | VOLATILE, field, 0);
        self.fields.push(field);
    }

    pub fn native_method(&mut self, method: Member) {
        let method = self.member(STATIC | NATIVE, method, 0);
        self.methods.push(method);
    }

    pub fn method(&mut self, method: Member, is_public: bool, body: impl FnOnce(&mut Code)) {
        let access = if is_public { PUBLIC } else { 0 };
        self.access |= access;
        let mut method = self.member(access | STATIC, method, 1);
        put(&mut method, &[self.constants.utf8("Code")]);
        let mut code = Code {
            constants: &mut self.constants,
            bytes: Vec::new(),
            handlers: Vec::new(),
        };
        body(&mut code);
        put_sized(&mut method, &code.into_attribute());
        self.methods.push(method);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let this = self.constants.class(self.name);
        let parent = self.constants.class("java/lang/Object");
        let mut out = MAGIC.to_vec();
        put(
            &mut out,
            &[0, VERSION, self.constants.count().unwrap_or_default()],
        );
        out.extend(self.constants.bytes());
        let (interfaces, attributes) = (0, 0);
        put(&mut out, &[self.access, this, parent, interfaces]);
        for members in [self.fields, self.methods] {
            put(&mut out, &[members.len() as u16]);
            out.extend(members.concat());
        }
        put(&mut out, &[attributes]);
        out
    }

    fn member(&mut self, access: u16, member: Member, attributes: u16) -> Vec<u8> {
        let name = self.constants.utf8(member.name);
        let descriptor = self.constants.utf8(member.descriptor);
        let mut out = Vec::new();
        put(&mut out, &[access, name, descriptor, attributes]);
        out
    }
}

/// The body of a method under construction.
pub(crate) struct Code<'a> {
    constants: &'a mut NewConstants,
    bytes: Vec<u8>,
    /// Start, end, handler and class; inner ones first.
    handlers: Vec<[u16; 4]>,
}

impl Code<'_> {
    pub fn op(&mut self, opcode: u8) -> &mut Self {
        self.bytes.push(opcode);
        self
    }

    /// A load or store.
    pub fn local(&mut self, opcode: u8, slot: u8) -> &mut Self {
        self.op(opcode).op(slot)
    }

    pub fn cast(&mut self, class: &str) -> &mut Self {
        let class = self.constants.class(class);
        self.with_word(op::CHECKCAST, class)
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        let text = self.constants.string(text);
        self.with_word(op::LDC_W, text)
    }

    pub fn get(&mut self, opcode: u8, field: Member) -> &mut Self {
        let field = self.constants.member(tag::FIELD, field);
        self.with_word(opcode, field)
    }

    /// An `invokestatic` or `invokevirtual`.
    pub fn call(&mut self, opcode: u8, method: Member) -> &mut Self {
        let method = self.constants.member(tag::METHOD, method);
        self.with_word(opcode, method)
    }

    /// `slots` counts the receiver and the arguments, a `long` twice.
    pub fn call_interface(&mut self, method: Member, slots: u8) -> &mut Self {
        let method = self.constants.member(tag::INTERFACE_METHOD, method);
        self.with_word(op::INVOKEINTERFACE, method).op(slots).op(0)
    }

    /// Runs `body` if the boolean on the stack is true.
    pub fn if_true(&mut self, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.jump_over(op::IFEQ, body)
    }

    /// `try { body } catch (class) { handler }`. The handler finds the exception on the stack, and
    /// without a class it catches everything.
    pub fn try_catch(
        &mut self,
        body: impl FnOnce(&mut Self),
        class: Option<&str>,
        handler: impl FnOnce(&mut Self),
    ) -> &mut Self {
        let class = class.map_or(0, |class| self.constants.class(class));
        let start = self.here();
        body(self);
        let end = self.here();
        self.jump_over(op::GOTO, |code| {
            code.handlers.push([start, end, code.here(), class]);
            handler(code);
        })
    }

    fn jump_over(&mut self, opcode: u8, skipped: impl FnOnce(&mut Self)) -> &mut Self {
        let jump = self.here();
        self.with_word(opcode, 0);
        skipped(self);
        let offset = (self.here() - jump).to_be_bytes();
        self.bytes[usize::from(jump) + 1..][..2].copy_from_slice(&offset);
        self
    }

    fn with_word(&mut self, opcode: u8, word: u16) -> &mut Self {
        put(&mut self.op(opcode).bytes, &[word]);
        self
    }

    fn here(&self) -> u16 {
        self.bytes.len() as u16
    }

    fn into_attribute(self) -> Vec<u8> {
        let mut out = Vec::new();
        put(&mut out, &[MAX_STACK, MAX_LOCALS]);
        put_sized(&mut out, &self.bytes);
        put(&mut out, &[self.handlers.len() as u16]);
        put(&mut out, self.handlers.as_flattened());
        let attributes = 0;
        put(&mut out, &[attributes]);
        out
    }
}

fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend(bytes);
}
