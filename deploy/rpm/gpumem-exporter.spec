# `make rpm` defines project_version.
Name:           gpumem-exporter
Version:        %{project_version}
Release:        1%{?dist}
Summary:        Prometheus exporter and command-line tool for GPU memory
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make gawk systemd-rpm-macros
BuildRequires:  pkgconfig(libmicrohttpd) pkgconfig(libcurl) pkgconfig(jansson) pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(libisal) pkgconfig(smartcols) pkgconfig(libseccomp) pkgconfig(gnutls)
BuildRequires:  pkgconfig(libcrypt) pkgconfig(check)
Recommends:     hwdata

%global folders PREFIX=%{_prefix} SYSCONFDIR=%{_sysconfdir} DOCDIR=%{_docdir}/%{name}

%description
Reports what GPU memory is in use, where it lives, which service, container,
pod or model holds it, how much is left and which limit binds. It is made for
APUs, where models live in host RAM that neither a VRAM gauge nor the size of
a process shows. Alert rules and Grafana dashboards are included.

%prep
%setup -q

%build
%make_build %{folders}

%install
%make_install %{folders}

%check
%make_build %{folders} test-unit

# Debian's rpmbuild has no systemd macros.
%if %{defined systemd_post}
%post
%systemd_post %{name}.service

%preun
%systemd_preun %{name}.service

%postun
%systemd_postun_with_restart %{name}.service
%endif

%files
%dir %{_sysconfdir}/gpumem_exporter
%config(noreplace) %{_sysconfdir}/gpumem_exporter/*
%config(noreplace) %{_sysconfdir}/default/*
%{_bindir}/*
%{_prefix}/lib/systemd/system/*
%{_datadir}/gpumem_exporter
%{_datadir}/*/*completions*/*
%{_datadir}/zsh/site-functions/*
%{_mandir}/man1/*
%doc %{_docdir}/%{name}
