//! The full-screen view of `top`: a list of locks and holders, and the stacks behind one row.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::{io, thread};

use anyhow::{Context, Result};
use evtrace_report::terminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{List, ListState, Paragraph, Wrap};
use ratatui::{DefaultTerminal, Frame};

use super::TICK;
use super::picture::{Detail, HEADING, Picture, State};
use crate::interrupt::Interrupt;

/// So that they cannot crowd out the list.
const MAX_NOTES: usize = 3;
const PAGE: isize = 10;

pub fn show(title: &str, pictures: Receiver<Result<Picture>>, interrupt: &Interrupt) -> Result<()> {
    let screen = Screen::new(title, terminal::Style::of(&io::stdout()).has_colour());
    let mut terminal = ratatui::try_init().context("cannot use the terminal")?;
    let outcome = screen.run(&mut terminal, &pictures, interrupt);
    // On a terminal that has gone, these fail, and the ways that do not say so would panic.
    let _ = ratatui::try_restore();
    if terminal.show_cursor().is_err() {
        std::mem::forget(terminal);
    }
    outcome
}

/// Reads on a thread that is never joined. Once the terminal is closed, crossterm spins without
/// returning, even from a poll with a timeout, and we still have a recording to stop.
fn read_events() -> Receiver<Event> {
    let (sender, events) = mpsc::channel();
    thread::spawn(move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {});
    events
}

struct Screen<'a> {
    title: &'a str,
    has_colour: bool,
    picture: Picture,
    /// The latest picture, while the one on show is paused.
    held_back: Option<Picture>,
    paused: bool,
    list: ListState,
    /// The stacks that are open, which stand still, and how far they are scrolled.
    opened: Option<(Detail, u16)>,
}

impl<'a> Screen<'a> {
    fn new(title: &'a str, has_colour: bool) -> Self {
        let (picture, list) = Default::default();
        Self {
            title,
            has_colour,
            picture,
            held_back: None,
            paused: false,
            list,
            opened: None,
        }
    }

    fn run(
        mut self,
        terminal: &mut DefaultTerminal,
        pictures: &Receiver<Result<Picture>>,
        interrupt: &Interrupt,
    ) -> Result<()> {
        let events = read_events();
        let mut has_changed = true;
        while !interrupt.came() {
            if has_changed {
                terminal.draw(|frame| self.draw(frame))?;
            }
            has_changed = match events.recv_timeout(TICK) {
                Ok(Event::Key(key)) if !self.press(key) => break,
                Err(RecvTimeoutError::Disconnected) => break,
                event => event.is_ok(),
            };
            if let Ok(picture) = pictures.try_recv() {
                self.refresh(picture?);
                has_changed = true;
            }
        }
        Ok(())
    }

    /// The selection stays with its row as the order changes.
    fn refresh(&mut self, picture: Picture) {
        if self.paused {
            self.held_back = Some(picture);
            return;
        }
        let selected = self
            .list
            .selected()
            .and_then(|index| self.picture.rows.get(index));
        let place = selected.and_then(|old| picture.rows.iter().position(|row| row.key == old.key));
        self.list.select(place.or(Some(0)));
        self.picture = picture;
    }

    /// Whether to go on.
    fn press(&mut self, key: KeyEvent) -> bool {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Char('q') => return false,
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.step(-PAGE),
            KeyCode::PageDown => self.step(PAGE),
            KeyCode::Enter | KeyCode::Right if self.opened.is_none() => {
                let row = self
                    .list
                    .selected()
                    .and_then(|index| self.picture.rows.get(index));
                self.opened = row.map(|row| (row.detail.clone(), 0));
            }
            KeyCode::Enter | KeyCode::Esc | KeyCode::Left | KeyCode::Backspace => {
                self.opened = None
            }
            KeyCode::Char('p' | ' ') => {
                self.paused = !self.paused;
                if let Some(picture) = self.held_back.take() {
                    self.refresh(picture);
                }
            }
            _ => {}
        }
        true
    }

    fn step(&mut self, by: isize) {
        if let Some((_, scroll)) = &mut self.opened {
            *scroll = scroll.saturating_add_signed(by as i16);
        } else {
            let place = self.list.selected().unwrap_or(0).saturating_add_signed(by);
            self.list
                .select(Some(place.min(self.picture.rows.len().saturating_sub(1))));
        }
    }

    fn colour(&self, colour: Color) -> Style {
        if self.has_colour {
            Style::new().fg(colour)
        } else {
            Style::new()
        }
    }

    fn draw(&mut self, frame: &mut Frame) {
        let picture = &self.picture;
        let paused = if self.paused { " (paused)" } else { "" };
        let mut top = vec![
            Line::from(picture.headline(self.title) + paused).bold(),
            Line::from(picture.totals.clone()),
        ];
        let hangs = picture
            .hangs
            .iter()
            .map(|text| Line::styled(text.clone(), self.colour(Color::Red).bold()));
        let caveats = picture
            .caveats
            .iter()
            .map(|text| Line::styled(text.clone(), self.colour(Color::Yellow)));
        top.extend(hangs.chain(caveats).take(MAX_NOTES));
        let width = usize::from(frame.area().width).max(1);
        let lines: usize = top.iter().map(|line| line.width().div_ceil(width)).sum();
        let heights = [
            Constraint::Length(lines as u16 + 1),
            Constraint::Fill(1),
            Constraint::Length(1),
        ];
        let [header, body, footer] = Layout::vertical(heights).areas(frame.area());
        frame.render_widget(Paragraph::new(top).wrap(Wrap { trim: false }), header);
        let keys = if self.opened.is_some() {
            self.draw_stacks(frame, body);
            "↑↓ scroll   Esc back   q quit"
        } else {
            self.draw_list(frame, body);
            "↑↓ choose   Enter stacks   p pause   q quit"
        };
        frame.render_widget(Line::from(keys).dim(), footer);
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect) {
        let [heading, body] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        frame.render_widget(Line::from(HEADING).underlined(), heading);
        if self.picture.rows.is_empty() && self.picture.state != State::NotBegun {
            frame.render_widget(Line::from("No thread has waited for a lock."), body);
        }
        let lines = self.picture.rows.iter().map(|row| match row.key.1 {
            None => Line::from(row.line.as_str()).bold(),
            Some(Ok(_)) => Line::styled(row.line.as_str(), self.colour(Color::Cyan)),
            Some(Err(_)) => Line::from(row.line.as_str()).dim(),
        });
        let list = List::new(lines).highlight_style(Style::new().reversed());
        frame.render_stateful_widget(list, body, &mut self.list);
    }

    fn draw_stacks(&mut self, frame: &mut Frame, area: Rect) {
        let accent = self.colour(Color::Cyan).bold();
        let Some((detail, scroll)) = &mut self.opened else {
            return;
        };
        // The end of a frame, with its method and line, says more than its package.
        let width = usize::from(area.width);
        let indented = |text: &str, note: &str| {
            let room = width.saturating_sub(4 + note.len());
            let excess = text.chars().count().saturating_sub(room);
            let kept: String = text
                .chars()
                .skip(excess + usize::from(excess > 0))
                .collect();
            Line::from(format!(
                "    {}{kept}{note}",
                if excess > 0 { "…" } else { "" }
            ))
        };
        let mut lines = vec![
            Line::from(detail.lock.as_str()).bold(),
            Line::default(),
            Line::from(detail.holder.as_str()),
        ];
        for (index, text) in detail.holder_stack.stack.iter().enumerate() {
            lines.push(match detail.holder_stack.locking_frame == Some(index) {
                true => indented(text, "  <- has the lock").style(accent),
                false => indented(text, ""),
            });
        }
        lines.extend([Line::default(), Line::from(detail.waiter.as_str())]);
        lines.extend(detail.waiter_stack.iter().map(|text| indented(text, "")));
        *scroll = (*scroll).min((lines.len() as u16).saturating_sub(area.height));
        frame.render_widget(Paragraph::new(lines).scroll((*scroll, 0)), area);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::super::picture::Row;
    use super::*;

    fn picture(locks: &[usize]) -> Picture {
        let row = |&lock: &usize| {
            let detail = Detail {
                waiter_stack: vec![format!("frame of {lock}")],
                ..Detail::default()
            };
            Row {
                key: (lock, None),
                line: format!("lock {lock}"),
                detail,
            }
        };
        Picture {
            rows: locks.iter().map(row).collect(),
            ..Picture::default()
        }
    }

    fn shown(screen: &mut Screen, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| screen.draw(frame)).unwrap();
        terminal.backend().to_string()
    }

    #[test]
    fn enter_opens_the_chosen_row_even_after_it_has_moved() {
        let mut screen = Screen::new("JVM", false);
        screen.refresh(picture(&[1, 2, 3]));
        screen.press(KeyCode::Down.into());
        screen.refresh(picture(&[3, 1, 2]));
        screen.press(KeyCode::Enter.into());
        assert!(shown(&mut screen, 80, 24).contains("frame of 2"));
        screen.press(KeyCode::Esc.into());
        assert!(shown(&mut screen, 80, 24).contains("lock 3"));
    }

    #[test]
    fn a_pause_holds_the_picture_until_it_ends() {
        let mut screen = Screen::new("JVM", false);
        screen.refresh(picture(&[1]));
        screen.press(KeyCode::Char('p').into());
        screen.refresh(picture(&[2]));
        assert!(shown(&mut screen, 80, 24).contains("lock 1"));
        screen.press(KeyCode::Char('p').into());
        assert!(shown(&mut screen, 80, 24).contains("lock 2"));
    }

    #[test]
    fn only_q_and_ctrl_c_quit_whatever_the_size_and_content() {
        for locks in [&[][..], &[1]] {
            let mut screen = Screen::new("JVM", true);
            screen.refresh(picture(locks));
            for key in [
                KeyCode::PageDown,
                KeyCode::Enter,
                KeyCode::PageDown,
                KeyCode::Char('c'),
            ] {
                assert!(screen.press(key.into()));
                shown(&mut screen, 3, 2);
            }
            assert!(!screen.press(KeyCode::Char('q').into()));
            assert!(!screen.press(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL)));
        }
    }
}
