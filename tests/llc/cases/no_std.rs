// Formatting, sorting, trait objects, atomics and 128-bit arithmetic, all from `core`.
#![no_std]

use core::fmt::{self, Write};
use core::sync::atomic::{AtomicU32, Ordering};

extern "C" {
    fn putchar(byte: i32) -> i32;
    fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { abort() }
}

// The precompiled `core` names this, but nothing unwinds.
#[no_mangle]
extern "C" fn rust_eh_personality() {}

// Keeps a value from the optimizer.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { core::ptr::read_volatile(&value) }
}

struct Output;

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            unsafe { putchar(byte.into()) };
        }
        Ok(())
    }
}

#[derive(Debug)]
#[allow(dead_code)] // Only `Debug` reads the fields.
enum Shape {
    Circle(f64),
    Box { width: u8, height: i64 },
}

fn report(output: &mut dyn Write) -> fmt::Result {
    let mut numbers = [0u64; 50];
    let mut state = black_box(1u64);
    for number in &mut numbers {
        state = state.wrapping_mul(6364136223846793005).rotate_left(17) ^ 11;
        *number = state % 1000;
    }
    numbers.sort_unstable();
    writeln!(output, "{numbers:?} {}", numbers.iter().sum::<u64>())?;

    let wide = u128::from(state) * 0xFFFF_FFFF_FFFF;
    writeln!(output, "{wide} {:?} {:#x}", wide.checked_mul(wide), wide.swap_bytes())?;
    writeln!(output, "{} {}", black_box(1e30f32) as i32, black_box(200u8).saturating_add(99))?;
    for shape in [Shape::Circle(black_box(0.1) + 0.2), Shape::Box { width: 3, height: -5 }] {
        writeln!(output, "{shape:#?}")?;
    }
    writeln!(output, "{:?} {:?}", black_box("-12.5e3").parse::<f64>(), "añb".chars().nth(1))?;

    static COUNTER: AtomicU32 = AtomicU32::new(4);
    COUNTER.fetch_max(9, Ordering::AcqRel);
    writeln!(output, "{:?}", COUNTER.compare_exchange(9, 1, Ordering::SeqCst, Ordering::Relaxed))
}

#[no_mangle]
pub extern "C" fn main() -> i32 {
    report(&mut Output).is_err().into()
}
