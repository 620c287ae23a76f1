//! Turns a tree of rust-hdl blocks into modules.

mod expression;
mod kernel;
mod path;
mod sample;
mod shape;
mod statement;

use indexmap::IndexSet;
use rust_hdl::core::atom::{Atom, AtomKind};

use self::kernel::Kernel;
pub use self::sample::port_values;
use self::shape::Shape;
use crate::error::{Error, Problem};
use crate::module::{Instance, Module, Role, Storage};
use crate::prelude::{Block, Verilog, probe::Probe};

/// The distinct modules of a design, each after those that it instantiates.
pub fn modules(name: &str, top: &(impl Block + ?Sized)) -> Result<Vec<Module>, Error> {
    let mut walk = Walk::default();
    top.accept(name, &mut walk);
    match walk.error {
        Some(error) => Err(error),
        None if walk.modules.is_empty() => {
            Err(Error { instance: name.into(), problem: Problem::Opaque })
        }
        None => Ok(walk.modules.into_iter().collect()),
    }
}

/// A signal as it is declared.
struct Declaration {
    path: String,
    shape: Shape,
    role: Role,
}

/// A `Constant`, with the value of each leaf.
struct Parameter {
    path: String,
    shape: Shape,
    values: Vec<u64>,
}

struct Child {
    path: String,
    module: usize,
    ports: Vec<Declaration>,
}

/// The fields of a block.
#[derive(Default)]
struct Fields {
    name: String,
    /// The interfaces that the walk is inside.
    namespaces: Vec<String>,
    ports: Vec<Declaration>,
    locals: Vec<Declaration>,
    parameters: Vec<Parameter>,
    children: Vec<Child>,
}

impl Fields {
    fn path(&self, name: &str) -> String {
        self.namespaces.iter().flat_map(|namespace| [namespace, "$"]).chain([name]).collect()
    }

    fn declare(&mut self, name: &str, atom: &dyn Atom) -> Result<(), Problem> {
        let path = self.path(name);
        let shape = Shape::of(atom.descriptor())
            .ok_or_else(|| Problem::UnsupportedType(path::dotted(&path)))?;
        let (list, role) = match atom.kind() {
            AtomKind::InputParameter => (&mut self.ports, Role::Input),
            AtomKind::OutputParameter => (&mut self.ports, Role::Output),
            AtomKind::LocalSignal => (&mut self.locals, Role::Local),
            AtomKind::Constant => {
                self.parameters.push(Parameter { path, values: shape.values(atom), shape });
                return Ok(());
            }
            _ => return Err(Problem::Unsupported("a bidirectional signal")),
        };
        list.push(Declaration { path, shape, role });
        Ok(())
    }

    fn module(&self, logic: Verilog) -> Result<Module, Problem> {
        let mut kernel = Kernel::new(&self.parameters);
        for signal in self.ports.iter().chain(&self.locals) {
            kernel.declare(signal.path.clone(), &signal.shape, signal.role);
        }
        for child in &self.children {
            let first = kernel.module.leaves.len();
            for port in &child.ports {
                let role =
                    if port.role == Role::Input { Role::ChildInput } else { Role::ChildOutput };
                kernel.declare(format!("{}${}", child.path, port.path), &port.shape, role);
            }
            let (name, ports) = (path::flattened(&child.path), first..kernel.module.leaves.len());
            kernel.module.instances.push(Instance { name, module: child.module, ports });
        }
        match logic {
            Verilog::Combinatorial(statements) => {
                kernel.run(&statements)?;
                kernel.finish()
            }
            Verilog::Blackbox(primitive) if primitive.code.is_empty() => {
                Ok(Module { storage: Some(self.storage(&primitive.name)?), ..kernel.module })
            }
            _ => Err(Problem::Opaque),
        }
    }

    fn storage(&self, primitive: &str) -> Result<Storage, Problem> {
        let size = self.parameters.first().map(|size| size.values[0] as usize);
        let size = size.filter(|&size| size > 0).ok_or(Problem::Sizeless);
        Ok(match primitive {
            "register" => Storage::Register { resets: false },
            "state_register" => Storage::Register { resets: true },
            "delay" => Storage::Delay { cycles: size? },
            "ram" => Storage::Ram { depth: size? },
            "lut_ram" => Storage::LutRam { depth: size? },
            "rom" if self.parameters.is_empty() => return Err(Problem::Sizeless),
            "rom" => Storage::Rom {
                words: self.parameters.iter().map(|word| word.values.clone()).collect(),
            },
            _ => return Err(Problem::Opaque),
        })
    }
}

#[derive(Default)]
struct Walk {
    /// The blocks that the walk is inside, the top first.
    open: Vec<Fields>,
    modules: IndexSet<Module>,
    error: Option<Error>,
}

impl Walk {
    /// A probe cannot stop its walk, so this keeps the first error and does nothing after it.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Fields) -> Result<T, Problem>) -> Option<T> {
        let fields = self.open.last_mut().filter(|_| self.error.is_none())?;
        let result = step(fields);
        let locate = |problem| {
            let names: Vec<_> =
                self.open.iter().map(|block| path::flattened(&block.name)).collect();
            self.error = Some(Error { instance: names.join("."), problem });
        };
        result.map_err(locate).ok()
    }
}

impl Probe for Walk {
    fn visit_start_scope(&mut self, name: &str, _: &dyn Block) {
        let name = self.open.last().map_or(name.into(), |parent| parent.path(name));
        self.open.push(Fields { name, ..Fields::default() });
    }

    fn visit_start_namespace(&mut self, name: &str, _: &dyn Block) {
        if let Some(fields) = self.open.last_mut() {
            fields.namespaces.push(name.into());
        }
    }

    fn visit_atom(&mut self, name: &str, atom: &dyn Atom) {
        self.attempt(|fields| fields.declare(name, atom));
    }

    fn visit_end_namespace(&mut self, _: &str, _: &dyn Block) {
        if let Some(fields) = self.open.last_mut() {
            fields.namespaces.pop();
        }
    }

    fn visit_end_scope(&mut self, _: &str, block: &dyn Block) {
        let module = self.attempt(|fields| fields.module(block.hdl()));
        let (Some(fields), Some(module)) = (self.open.pop(), module) else { return };
        let (module, _) = self.modules.insert_full(module);
        if let Some(parent) = self.open.last_mut() {
            parent.children.push(Child { path: fields.name, module, ports: fields.ports });
        }
    }
}
